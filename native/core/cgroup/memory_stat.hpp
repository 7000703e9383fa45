// memory.stat
//
//   v1                                   v2
//   rss 17051648                         anon 17051648
//   hierarchical_memory_limit 50331648   kernel 49152
//   total_rss 17051648                   shmem 8388608
//   total_rss_huge 0                     slab_reclaimable 23264
//   total_shmem 0                        pgmajfault 7
#pragma once

#include <optional>
#include <string_view>

#include "core/cgroup/version.hpp"
#include "core/units.hpp"

namespace jobgauge::cgroup {

// Every figure covers the cgroup and its descendants.
struct MemoryStat {
  // Needed memory that is in RAM, and so is part of usage.
  Bytes resident = 0;
  // On v1 only. v2 has it in memory.swap.current.
  Bytes swapped = 0;
  // On v2 only: in RAM and in swap at once, and so counted in both.
  Bytes swap_cached = 0;
  std::int64_t major_faults = 0;
  // On v1 only: the tightest limit, even that of an ancestor which a container hides.
  Bytes inherited_limit = kUnlimited;
};

// Nothing if the text has no line for anonymous memory.
std::optional<MemoryStat> parse_memory_stat(std::string_view text, Version version);

}  // namespace jobgauge::cgroup
