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

// `offset` is where the key's line began in the last text, and is brought up to date.
std::optional<std::string_view> find_value(std::string_view text, std::string_view key, size_t& offset) {
  if (offset != std::string_view::npos && !line_has_key(text, offset, key)) offset = find_line(text, key);
  if (offset == std::string_view::npos) return std::nullopt;
  return text.substr(offset + key.size() + 1);
}

std::optional<Bytes> find_bounded_size(std::string_view text, std::string_view key, size_t& offset) {
  // The bound keeps sums from overflowing, whatever the file holds.
  constexpr Bytes kLargest = Bytes{1} << 52;
  const auto size = parse_number(find_value(text, key, offset).value_or(""));
  return size > kLargest ? kLargest : size;
}

}  // namespace

template <size_t kSlot>
std::optional<std::string_view> MemoryStatParser::value(std::string_view text) {
  return find_value(text, kKeys[kSlot], std::get<kSlot>(offsets_));
}

template <size_t kSlot>
std::optional<Bytes> MemoryStatParser::size(std::string_view text) {
  return find_bounded_size(text, kKeys[kSlot], std::get<kSlot>(offsets_));
}

template <size_t... kSlots>
Bytes MemoryStatParser::sum(std::string_view text) {
  return (size<kSlots>(text).value_or(0) + ...);
}

// The unevictable list holds locked anonymous memory too, which is counted already.
template <size_t kUnevictable, size_t kActive, size_t kInactive>
Bytes MemoryStatParser::locked_files(std::string_view text, Bytes anonymous_and_shared) {
  const Bytes unevictable = sum<kUnevictable>(text);
  if (unevictable == 0) return 0;
  return std::clamp<Bytes>(unevictable + sum<kActive, kInactive>(text) - anonymous_and_shared, 0,
                           unevictable);
}

std::optional<MemoryStat> MemoryStatParser::parse(std::string_view text) {
  const auto stat = version_ == Version::kV1 ? parse_v1(text) : parse_v2(text);
  // Text that makes no sense says nothing about which keys the kernel has.
  if (!stat) offsets_ = {};
  return stat;
}

std::optional<MemoryStat> MemoryStatParser::parse_v1(std::string_view text) {
  const auto anonymous = size<slot_of("total_rss")>(text);
  if (!anonymous) return std::nullopt;
  MemoryStat stat;
  stat.heap = *anonymous;
  stat.shared = size<slot_of("total_shmem")>(text).value_or(0);
  stat.locked = locked_files<slot_of("total_unevictable"), slot_of("total_active_anon"),
                             slot_of("total_inactive_anon")>(text, *anonymous + stat.shared);
  stat.shared += stat.locked;
  stat.resident = stat.heap + stat.shared;
  stat.active_cache = sum<slot_of("total_active_file")>(text);
  stat.mapped = sum<slot_of("total_mapped_file")>(text);
  stat.cache = std::max<Bytes>(size<slot_of("total_cache")>(text).value_or(0) - stat.shared, 0);
  stat.swapped = size<slot_of("total_swap")>(text).value_or(0);
  const auto limit = value<slot_of("hierarchical_memory_limit")>(text);
  stat.inherited_limit = parse_limit(limit.value_or("")).value_or(kUnlimited);
  return stat;
}

std::optional<MemoryStat> MemoryStatParser::parse_v2(std::string_view text) {
  const auto anonymous = size<slot_of("anon")>(text);
  if (!anonymous) return std::nullopt;
  MemoryStat stat;
  stat.heap = *anonymous + sum<slot_of("hugetlb")>(text);
  stat.shared = sum<slot_of("shmem")>(text);
  stat.locked = locked_files<slot_of("unevictable"), slot_of("active_anon"), slot_of("inactive_anon")>(
      text, *anonymous + stat.shared);
  stat.shared += stat.locked;
  stat.active_cache = sum<slot_of("active_file")>(text);
  stat.mapped = sum<slot_of("file_mapped")>(text);
  stat.resident = stat.heap + stat.shared + sum<slot_of("sock")>(text);
  stat.cache = std::max<Bytes>(sum<slot_of("file")>(text) - stat.shared, 0);
  stat.swap_cached = sum<slot_of("swapcached")>(text);

  // From Linux 5.18 `kernel` sums the kernel's memory. Before that there are only its parts.
  const Bytes kernel_parts =
      sum<slot_of("kernel_stack"), slot_of("pagetables"), slot_of("percpu"), slot_of("slab_unreclaimable")>(
          text);
  const auto kernel = size<slot_of("kernel")>(text);
  // What zswap holds is counted, uncompressed, as swap.
  const Bytes not_needed = sum<slot_of("slab_reclaimable"), slot_of("zswap")>(text);
  stat.resident += kernel ? std::max<Bytes>(*kernel - not_needed, 0) : kernel_parts;
  return stat;
}

}  // namespace jobgauge::cgroup
