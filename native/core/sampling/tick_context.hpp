#pragma once

#include "core/sampling/host_growth_trigger.hpp"
#include "core/sampling/pace.hpp"

namespace jobgauge {

// What the sampling thread carries from one watch to the next.
struct TickContext {
  // The thread's CPU time when that clock was last read.
  Nanos cpu_mark = 0;
  // The CPU budget makes the intervals of adaptive watches this many times longer.
  double stretch = 1;
  // The time spent on watches that the stretch does not apply to.
  Nanos unstretched = 0;
  Sweeps sweeps;
  HostGrowthTrigger trigger;
  // Whether the trigger has asked for every watch to be served, due or not.
  bool is_triggered = false;
};

}  // namespace jobgauge
