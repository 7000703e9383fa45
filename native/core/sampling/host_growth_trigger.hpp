// /proc/meminfo
//
//   AnonPages:        281456 kB
//   Shmem:              9288 kB
#pragma once

#include "core/os/counter_file.hpp"
#include "core/units.hpp"

namespace jobgauge {

// Watches the needed memory of the whole host. When that rises and no job that is being read accounts for it,
// some quiet job may have begun to grow, even one whose usage cannot move because its limit is full of cache.
// One file thus stands in for one per job.
class HostGrowthTrigger {
 public:
  // Makes a trigger that never fires.
  HostGrowthTrigger() = default;
  explicit HostGrowthTrigger(const char* meminfo_path) : meminfo_(AT_FDCWD, meminfo_path) {}

  explicit operator bool() const { return static_cast<bool>(meminfo_); }
  [[nodiscard]] Nanos deadline() const { return meminfo_ ? deadline_ : kNever; }

  // Notes that a job's needed memory has been seen to change by this much.
  void account_for(Bytes change) { expected_ += change; }

  // Has it look often until then. It otherwise looks seldom, as witnesses answer for every job.
  void stay_alert(Nanos now, Nanos until);

  // Returns whether every job should be looked at now.
  bool look(Nanos now, double stretch);

 private:
  CounterFile meminfo_;
  Nanos deadline_ = 0;
  Nanos alert_until_ = 0;
  Nanos affordable_at_ = 0;
  Bytes expected_ = 0;
};

}  // namespace jobgauge
