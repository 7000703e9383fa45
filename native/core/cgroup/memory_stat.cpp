#include "core/cgroup/memory_stat.hpp"

#include <algorithm>

#include "core/cgroup/limit.hpp"
#include "core/text.hpp"

namespace jobgauge::cgroup {
namespace {

// One key can be the start or the end of another, so both of its edges are checked.
bool line_has_key(std::string_view text, size_t offset, std::string_view key) {
  return offset + key.size() < text.size() && (offset == 0 || text[offset - 1] == '\n') &&
         text[offset + key.size()] == ' ' && std::equal(key.begin(), key.end(), text.begin() + offset);
}

size_t find_line(std::string_view text, std::string_view key) {
  size_t offset = text.find(key);
  while (offset != std::string_view::npos && !line_has_key(text, offset, key))
    offset = text.find(key, offset + 1);
  return offset;
}

}  // namespace

std::optional<MemoryStat> MemoryStatParser::parse(std::string_view text) {
  next_key_ = 0;
  const auto stat = version_ == Version::kV1 ? parse_v1(text) : parse_v2(text);
  // Text that makes no sense says nothing about which keys the kernel has.
  if (!stat) offsets_ = {};
  return stat;
}

std::optional<MemoryStat> MemoryStatParser::parse_v1(std::string_view text) {
  const auto anonymous = next_size(text, "total_rss");
  if (!anonymous) return std::nullopt;
  MemoryStat stat;
  stat.heap = *anonymous;
  stat.shared = next_size(text, "total_shmem").value_or(0);
  stat.resident = stat.heap + stat.shared;
  stat.cache = std::max<Bytes>(next_size(text, "total_cache").value_or(0) - stat.shared, 0);
  stat.swapped = next_size(text, "total_swap").value_or(0);
  stat.major_faults = next_size(text, "total_pgmajfault").value_or(0);
  const auto limit = next_value(text, "hierarchical_memory_limit");
  stat.inherited_limit = parse_limit(limit.value_or("")).value_or(kUnlimited);
  return stat;
}

std::optional<MemoryStat> MemoryStatParser::parse_v2(std::string_view text) {
  const auto sum = [&](std::initializer_list<std::string_view> keys) {
    Bytes total = 0;
    for (const std::string_view key : keys) total += next_size(text, key).value_or(0);
    return total;
  };
  const auto anonymous = next_size(text, "anon");
  if (!anonymous) return std::nullopt;
  MemoryStat stat;
  stat.heap = *anonymous + sum({"hugetlb"});
  stat.shared = sum({"shmem"});
  stat.resident = stat.heap + stat.shared + sum({"sock"});
  stat.cache = std::max<Bytes>(sum({"file"}) - stat.shared, 0);
  stat.swap_cached = sum({"swapcached"});
  stat.major_faults = sum({"pgmajfault"});

  // From Linux 5.18 `kernel` sums the kernel's memory. Before that there are only its parts.
  const Bytes kernel_parts = sum({"kernel_stack", "pagetables", "percpu", "slab_unreclaimable"});
  const auto kernel = next_size(text, "kernel");
  // What zswap holds is counted, uncompressed, as swap.
  const Bytes not_needed = sum({"slab_reclaimable", "zswap"});
  stat.resident += kernel ? std::max<Bytes>(*kernel - not_needed, 0) : kernel_parts;
  return stat;
}

std::optional<std::string_view> MemoryStatParser::next_value(std::string_view text, std::string_view key) {
  size_t& offset = offsets_.at(next_key_++);
  if (offset != std::string_view::npos && !line_has_key(text, offset, key)) offset = find_line(text, key);
  if (offset == std::string_view::npos) return std::nullopt;
  return text.substr(offset + key.size() + 1);
}

std::optional<Bytes> MemoryStatParser::next_size(std::string_view text, std::string_view key) {
  // Bounded so that sums cannot overflow, whatever the file holds.
  constexpr Bytes kLargest = Bytes{1} << 52;
  const auto size = parse_number(next_value(text, key).value_or(""));
  return size > kLargest ? kLargest : size;
}

}  // namespace jobgauge::cgroup
