#include "core/cgroup/memory_stat.hpp"

#include <algorithm>

#include "core/cgroup/limit.hpp"
#include "core/text.hpp"

namespace jobgauge::cgroup {
namespace {

// Bounded so that sums cannot overflow, whatever the file holds.
Bytes size(std::string_view value) {
  constexpr Bytes kLargest = Bytes{1} << 52;
  return std::min(parse_number(value).value_or(0), kLargest);
}

std::optional<MemoryStat> parse_v1(std::string_view text) {
  MemoryStat stat;
  std::optional<Bytes> anonymous;
  Bytes shared = 0;
  for_each_field(text, ' ', [&](std::string_view key, std::string_view value) {
    if (key == "total_rss") anonymous = size(value);
    if (key == "total_shmem") shared = size(value);
    if (key == "total_swap") stat.swapped = size(value);
    if (key == "total_pgmajfault") stat.major_faults = size(value);
    if (key == "hierarchical_memory_limit") stat.inherited_limit = parse_limit(value).value_or(kUnlimited);
  });
  if (!anonymous) return std::nullopt;
  stat.resident = *anonymous + shared;
  return stat;
}

std::optional<MemoryStat> parse_v2(std::string_view text) {
  MemoryStat stat;
  std::optional<Bytes> anonymous;
  Bytes pinned = 0;
  // From Linux 5.18 `kernel` sums the kernel's memory. Before that there are only its parts.
  std::optional<Bytes> kernel;
  Bytes kernel_parts = 0;
  Bytes kernel_not_needed = 0;
  for_each_field(text, ' ', [&](std::string_view key, std::string_view value) {
    if (key == "anon") anonymous = size(value);
    if (key == "shmem" || key == "sock" || key == "hugetlb") pinned += size(value);
    if (key == "kernel") kernel = size(value);
    if (key == "kernel_stack" || key == "pagetables" || key == "percpu" || key == "slab_unreclaimable") {
      kernel_parts += size(value);
    }
    // What zswap holds is counted, uncompressed, as swap.
    if (key == "slab_reclaimable" || key == "zswap") kernel_not_needed += size(value);
    if (key == "swapcached") stat.swap_cached = size(value);
    if (key == "pgmajfault") stat.major_faults = size(value);
  });
  if (!anonymous) return std::nullopt;
  stat.resident =
      *anonymous + pinned + (kernel ? std::max<Bytes>(*kernel - kernel_not_needed, 0) : kernel_parts);
  return stat;
}

}  // namespace

std::optional<MemoryStat> parse_memory_stat(std::string_view text, Version version) {
  return version == Version::kV1 ? parse_v1(text) : parse_v2(text);
}

}  // namespace jobgauge::cgroup
