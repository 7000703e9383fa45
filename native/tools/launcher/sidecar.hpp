#pragma once

#include <sys/types.h>

#include <string>

#include "core/os/descriptor.hpp"
#include "core/units.hpp"
#include "tools/launcher/fork.hpp"
#include "tools/launcher/inheritance.hpp"

namespace jobgauge::launcher {

// The Node process that samples for `jobgauge run`. It runs beside the command, in a session of its own,
// where the terminal's signals do not reach it.
//
// It gets the launcher's socket as descriptor 3, and the real standard output and error as 4 and 5. Under
// their usual numbers Node would make them non-blocking, and undo the command's `stty` when it exits.
class Sidecar {
 public:
  Sidecar(char** arguments, Descriptor control, const Inheritance& inheritance);

  [[nodiscard]] pid_t pid() const { return fork_.pid(); }

  // Call this every `kLookPeriod` until the command starts. Node that cannot make a thread waits for it for
  // ever, whereas Node that is only slow, as from a busy file server, keeps getting the CPU.
  static constexpr Nanos kLookPeriod = 250 * kMillisecond;
  bool seems_hung();

  // Returns what Node itself wrote to its descriptor 2, which is nothing unless it crashed.
  [[nodiscard]] std::string crash_output() const;

 private:
  Fork fork_;
  Descriptor diagnostics_;
  int looks_ = 0;
  int idle_looks_ = 0;
  std::string last_stat_;
};

}  // namespace jobgauge::launcher
