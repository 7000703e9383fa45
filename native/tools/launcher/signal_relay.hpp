#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include <vector>

#include "core/os/descriptor.hpp"
#include "core/units.hpp"
#include "tools/launcher/inheritance.hpp"
#include "tools/witness_protocol.hpp"

namespace jobgauge::launcher {

// Sees to it that a signal meant for the command reaches it once. tools/witness.cpp explains how.
class SignalRelay {
 public:
  SignalRelay(pid_t command, const Inheritance& inheritance);

  [[nodiscard]] pid_t witness() const { return witness_; }
  // Call `relay` when `fd` is readable, which includes SIGCHLD, or when `deadline` passes.
  [[nodiscard]] int fd() const { return signals_.get(); }
  [[nodiscard]] Nanos deadline() const { return waiting_.empty() ? kNever : waiting_.front().deadline; }
  void relay();

  // When the launcher was last asked to terminate, or 0.
  [[nodiscard]] Nanos interrupted_at() const { return interrupted_at_; }

  // Stops the launcher as the command has stopped, so that the shell sees it. Returns when continued.
  void stop_with_command(int signal);

  // Stops relaying, because the command's pid may be reused from now on.
  void command_ended();

 private:
  struct Waiting {
    signalfd_siginfo info;
    Nanos deadline;
  };

  void take_signals();
  bool tell_witness(witness::Request::Kind kind);
  witness::Answer ask_witness();
  void deliver(const signalfd_siginfo& info) const;
  void deliver_to_new_group(int signal) const;

  pid_t command_;
  pid_t witness_;
  Descriptor to_witness_;
  Descriptor signals_;
  std::vector<Waiting> waiting_;
  Nanos interrupted_at_ = 0;
};

// Does to this process what the signal does by default.
void raise_by_default(int signal);

}  // namespace jobgauge::launcher
