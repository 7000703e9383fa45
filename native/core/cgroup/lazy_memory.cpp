#include "core/cgroup/lazy_memory.hpp"

#include <algorithm>

#include "core/cgroup/process_list.hpp"

namespace jobgauge::cgroup {

void LazyMemory::check(Nanos now, const Hierarchy& memory) {
  // While a process exits, needed memory is extrapolated downwards, and the lazy part is not.
  const Bytes needed = std::max<Bytes>(memory.needed() - memory.parts().shared - memory.lazy(), 0);
  highest_in_pass_ = std::max(highest_in_pass_, needed);
  if (const auto entries = pass_.take(now)) {
    // A process that has gone adds nothing, so only pages that were really found can tell of reuse.
    Bytes in_use = 0;
    for (const proc::RollupEntry& entry : *entries)
      in_use += entry.rollup ? entry.rollup->in_use : entry.hidden;
    is_reused_ = in_use > highest_in_pass_ + highest_in_pass_ / 20 + 8 * kMiB;
  } else if (memory.lazy() > 0 && pass_.may_start(now)) {
    highest_in_pass_ = needed;
    pass_.start(now, proc_root_, processes_of(memory.root()));
  }
}

}  // namespace jobgauge::cgroup
