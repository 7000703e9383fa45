#pragma once

#include "core/cgroup/hierarchy.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/rollup_pass.hpp"

namespace jobgauge::cgroup {

// Says how much of a cgroup's heap has been given back with MADV_FREE, so that the kernel can drop it.
//
// memory.stat shows when pages are given back, but not when they are written to again, which makes them
// needed once more. Only smaps_rollup shows that. So passes check the figure in the background, with a
// fiftieth of a core, and once a job has been seen to take pages back it gets no more credit for any.
class LazyMemory {
 public:
  explicit LazyMemory(int proc_root) : proc_root_(proc_root) {}

  // Call this after every reading.
  Bytes update(Nanos now, const Hierarchy& memory) {
    if (is_reused_ || (memory.lazy() == 0 && !pass_.is_running())) return 0;
    check(now, memory);
    return is_reused_ ? 0 : memory.lazy();
  }

 private:
  void check(Nanos now, const Hierarchy& memory);

  bool is_reused_ = false;
  PacedTask<proc::RollupPass> pass_{50};
  int proc_root_;
  // The most that memory.stat has shown to be needed since the pass began.
  Bytes highest_in_pass_ = 0;
};

}  // namespace jobgauge::cgroup
