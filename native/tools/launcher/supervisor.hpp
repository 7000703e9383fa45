#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/launcher/command.hpp"
#include "tools/launcher/last_report.hpp"
#include "tools/launcher/sidecar.hpp"
#include "tools/launcher/signal_relay.hpp"
#include "tools/launcher/teardown.hpp"

namespace jobgauge::launcher {

// Stays the command's parent and subreaper, does as the sampling process says, and ends as the command ended.
class Supervisor {
 public:
  // `control` leads to the sampling process. That is `sidecar`, or with null, the program that started us.
  Supervisor(char** words, const Inheritance& inheritance, Channel control, Sidecar* sidecar);

  [[noreturn]] void run();

 private:
  void wait_for_event();
  void handle_message(const Message& message);
  void forward_replies();
  void reap();
  void look_at_sidecar();
  void command_ended();
  void sampler_ended();
  void start(int word_count);
  [[nodiscard]] bool tearing_down() const { return teardown_ && teardown_->deadline() != kNever; }
  [[nodiscard]] bool sampler_running() const;
  [[nodiscard]] Nanos sampler_deadline() const;
  void remove_leftovers() const;

  char** words_;
  const Inheritance& inheritance_;
  Channel control_;
  Sidecar* sidecar_;
  Command command_;
  SignalRelay signals_;

  LastReport last_report_;
  std::optional<Teardown> teardown_;
  // When to look next at a sidecar that has not yet started the command.
  Nanos look_at_;
  bool sidecar_hung_ = false;
  std::string mark_socket_;
  std::vector<std::string> leftovers_;
  bool started_ = false;
  // Whether the sampler has said that it has done all that it can, though a stalled disk may keep it from
  // exiting.
  bool sampler_stuck_ = false;
  // Both statuses are as `waitpid` gives them.
  std::optional<int> command_status_;
  std::optional<int> sidecar_status_;
  // The most that any one of the command's processes had resident, of those that were waited for.
  long largest_resident_kib_ = 0;
  // This is 0 until the sampler has been told of the end, which after an abort waits for all the processes.
  Nanos command_ended_at_ = 0;
};

}  // namespace jobgauge::launcher
