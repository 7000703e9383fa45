#pragma once

#include <sys/types.h>

#include "core/units.hpp"

namespace jobgauge::launcher {

// Ends every process that the command has started: SIGTERM now, and SIGKILL for those left after five
// seconds.
class Teardown {
 public:
  // `spared` is the launcher's one descendant that is not the command's.
  explicit Teardown(pid_t spared);

  // Call `advance` when a child has been reaped, or when this time passes. It is kNever once all have gone.
  [[nodiscard]] Nanos deadline() const { return deadline_; }
  void advance();

 private:
  pid_t spared_;
  Nanos kill_at_;
  Nanos deadline_ = 0;
};

}  // namespace jobgauge::launcher
