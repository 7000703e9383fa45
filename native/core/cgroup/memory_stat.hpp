// memory.stat
//
//   v1                                   v2
//   rss 17051648                         anon 17051648
//   hierarchical_memory_limit 50331648   kernel 49152
//   total_rss 17051648                   shmem 8388608
//   total_rss_huge 0                     slab_reclaimable 23264
//   total_shmem 0                        pgmajfault 7
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/cgroup/version.hpp"
#include "core/units.hpp"

namespace jobgauge::cgroup {

// Every figure covers the cgroup and its descendants.
struct MemoryStat {
  // Needed memory that is in RAM, and so is part of usage.
  Bytes resident = 0;
  // Two parts of `resident`. The rest of it is the kernel's, which only v2 reports.
  Bytes heap = 0;
  Bytes shared = 0;
  // File cache, without tmpfs.
  Bytes cache = 0;
  // On v1 only. v2 has it in memory.swap.current.
  Bytes swapped = 0;
  // On v2 only: in RAM and in swap at once, and so counted in both.
  Bytes swap_cached = 0;
  std::int64_t major_faults = 0;
  // On v1 only: the tightest limit, even that of an ancestor which a container hides.
  Bytes inherited_limit = kUnlimited;
};

// Parses one cgroup's memory.stat again and again. A thread that has just woken has cold caches, and
// walking every line would cost it a fifth of the tick. So this remembers where each key was, and
// searches only when a number before it has gained or lost a digit.
class MemoryStatParser {
 public:
  explicit MemoryStatParser(Version version) : version_(version) {}

  // Nothing if the text has no line for anonymous memory.
  std::optional<MemoryStat> parse(std::string_view text);

 private:
  std::optional<MemoryStat> parse_v1(std::string_view text);
  std::optional<MemoryStat> parse_v2(std::string_view text);
  // These two must be called for the same keys in the same order on every parse.
  std::optional<std::string_view> next_value(std::string_view text, std::string_view key);
  std::optional<Bytes> next_size(std::string_view text, std::string_view key);

  Version version_;
  // Where each key's line began. A key that this kernel lacks is `npos`, and is not looked for again.
  std::array<size_t, 20> offsets_{};
  size_t next_key_ = 0;
};

}  // namespace jobgauge::cgroup
