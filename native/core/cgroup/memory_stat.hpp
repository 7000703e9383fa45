// memory.stat
//
//   v1                                   v2
//   rss 17051648                         anon 17051648
//   hierarchical_memory_limit 50331648   kernel 49152
//   total_rss 17051648                   shmem 8388608
//   total_rss_huge 0                     slab_reclaimable 23264
//   total_shmem 0                        sock 0
#pragma once

#include <array>
#include <iterator>
#include <optional>
#include <string_view>

#include "core/cgroup/version.hpp"
#include "core/units.hpp"

namespace jobgauge::cgroup {

// Every figure covers the cgroup and its descendants.
struct MemoryStat {
  // Needed memory that is in RAM, and so is part of usage.
  Bytes resident = 0;
  // Heap and shared memory are parts of `resident`. The rest of it is the kernel's, which only v2 reports.
  Bytes heap = 0;
  Bytes shared = 0;
  // Pages of files that are locked in memory. They are counted as shared, and not as cache.
  Bytes locked = 0;
  // The part of the heap that has been given back with MADV_FREE. It may have been written to again since.
  Bytes lazy = 0;
  // File cache, without tmpfs, and the part of it that has been used more than once.
  Bytes cache = 0;
  Bytes active_cache = 0;
  // The pages of files and of shared memory that some process has mapped.
  Bytes mapped = 0;
  // Only v1 has swap in this file. v2 has it in memory.swap.current.
  Bytes swapped = 0;
  // Memory that is in RAM and in swap at once, and so is counted in both. Only v2 reports it.
  Bytes swap_cached = 0;
  // The lowest limit on the cgroup or an ancestor, even one that a container hides. Only v1 reports it.
  Bytes inherited_limit = kUnlimited;
};

// Parses one cgroup's memory.stat again and again. A thread that has just woken has cold caches, and
// walking every line would cost it a fifth of the tick. So this remembers where each key was, and
// searches only when a number before it has gained or lost a digit.
class MemoryStatParser {
 public:
  explicit MemoryStatParser(Version version) : version_(version) {}

  // Returns nothing if the text has no line for anonymous memory.
  std::optional<MemoryStat> parse(std::string_view text);

 private:
  // Every key that either version reads. Each has a slot in `offsets_`.
  static constexpr std::string_view kKeys[] = {
      // v1
      "total_rss", "total_unevictable", "total_active_anon", "total_inactive_anon", "total_active_file",
      "total_inactive_file", "total_mapped_file", "total_shmem", "total_cache", "total_swap",
      "hierarchical_memory_limit",
      // v2
      "anon", "unevictable", "active_anon", "inactive_anon", "active_file", "inactive_file", "file_mapped",
      "hugetlb", "shmem", "sock", "file", "swapcached", "kernel_stack", "pagetables", "percpu",
      "slab_unreclaimable", "kernel", "slab_reclaimable", "zswap"};

  // This is only used in template arguments, so a key that is not in `kKeys` does not compile.
  static constexpr size_t slot_of(std::string_view key) {
    size_t slot = 0;
    while (kKeys[slot] != key) ++slot;
    return slot;
  }

  std::optional<MemoryStat> parse_v1(std::string_view text);
  std::optional<MemoryStat> parse_v2(std::string_view text);
  // Returns the text that follows the key, to the end of the file.
  template <size_t kSlot>
  std::optional<std::string_view> value(std::string_view text);
  template <size_t kSlot>
  std::optional<Bytes> size(std::string_view text);
  // A key that is missing counts as zero.
  template <size_t... kSlots>
  Bytes sum(std::string_view text);

  Version version_;
  // Where each key's line began. A key that this kernel lacks is `npos`, and is not looked for again.
  std::array<size_t, std::size(kKeys)> offsets_{};
};

}  // namespace jobgauge::cgroup
