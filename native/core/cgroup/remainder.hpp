#pragma once

#include <algorithm>
#include <vector>

#include "core/cgroup/group.hpp"

namespace jobgauge::cgroup {

// What the leaves of a hierarchy held together when they were last read.
struct LeafSum {
  Bytes usage = 0;
  Bytes resident = 0;
  Bytes heap = 0;
  Bytes shared = 0;
  Bytes cache = 0;
  Bytes swapped = 0;
  Bytes lazy = 0;
  Bytes unreported = 0;
  bool is_any_active = false;

  static LeafSum of(const std::vector<Group*>& leaves) {
    LeafSum sum;
    for (const Group* leaf : leaves) {
      sum.usage += leaf->usage();
      sum.resident += leaf->resident();
      sum.heap += leaf->stat().heap;
      sum.shared += leaf->stat().shared;
      sum.cache += leaf->stat().cache;
      sum.swapped += leaf->swapped();
      sum.lazy += leaf->stat().lazy;
      sum.unreported += leaf->unreported();
      sum.is_any_active |= leaf->is_active();
    }
    return sum;
  }

  [[nodiscard]] Bytes besides_stat() const { return std::max<Bytes>(usage - resident - cache, 0); }
};

// The memory of a hierarchy that is in none of its leaves: what the parents hold themselves, or kept from
// removed children.
struct Remainder {
  Bytes usage = 0;
  Bytes needed = 0;
  // This is a part of `needed`.
  Bytes shared = 0;
  Bytes cache = 0;

  // The leaves are summed both before and after `root` is read, and the higher sum is taken from it. What
  // they gained or lost in the meantime then does not pass for remainder. `kernel` is the part of all usage
  // that is the kernel's and in no memory.stat.
  static Remainder of(const Group& root, Bytes kernel, const LeafSum& before, const LeafSum& after) {
    const auto beyond_leaves = [&](Bytes whole, Bytes LeafSum::*part) {
      return std::max<Bytes>(whole - std::max(before.*part, after.*part), 0);
    };
    const Bytes usage = beyond_leaves(root.usage(), &LeafSum::usage);
    // Usage is never stale, so it bounds what a stale parent can add. Where the two disagree, it is the
    // heap that is doubted: files outlive a removed child, and its processes do not.
    const Bytes shared = std::min(beyond_leaves(root.stat().shared, &LeafSum::shared), usage);
    const Bytes cache = std::min(beyond_leaves(root.stat().cache, &LeafSum::cache), usage - shared);
    // So do the kernel's records of those files.
    const Bytes own_kernel =
        std::max<Bytes>(kernel - std::max(before.besides_stat(), after.besides_stat()), 0);
    const Bytes room = std::max(usage - cache - own_kernel, shared);
    const Bytes resident = std::clamp(beyond_leaves(root.resident(), &LeafSum::resident), shared, room);
    return {usage, resident + beyond_leaves(root.swapped(), &LeafSum::swapped), shared, cache};
  }

  // All that is needed and not shared is taken to be heap.
  [[nodiscard]] MemoryKinds kinds() const { return {std::max<Bytes>(needed - shared, 0), shared}; }
};

}  // namespace jobgauge::cgroup
