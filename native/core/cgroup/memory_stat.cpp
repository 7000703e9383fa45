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

// The sizes of the lists by which the kernel reclaims pages.
struct Lists {
  Bytes anonymous = 0;
  Bytes files = 0;
  Bytes unevictable = 0;
};

// Works out what the kinds of page leave unsaid from the lists that the pages are on. A locked page of a file
// is on the unevictable list, and a lazily freed page of the heap is on a list of files. `files` includes
// tmpfs.
MemoryStat sort_pages(Bytes anonymous, Bytes shared, Bytes files, const Lists& lists) {
  // Pages wait in small batches to be put on a list.
  constexpr Bytes kLeastLazy = 4 * kMiB;
  const Bytes off_their_lists = anonymous + shared - lists.anonymous - lists.unevictable;
  const Bytes lazy = std::min(off_their_lists, lists.files - (files - shared));
  MemoryStat stat;
  stat.heap = anonymous;
  stat.lazy = lazy >= kLeastLazy ? lazy : 0;
  stat.locked = std::clamp<Bytes>(-off_their_lists, 0, lists.unevictable);
  stat.shared = shared + stat.locked;
  stat.cache = std::max<Bytes>(files - stat.shared, 0);
  return stat;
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

std::optional<MemoryStat> MemoryStatParser::parse(std::string_view text) {
  const auto stat = version_ == Version::kV1 ? parse_v1(text) : parse_v2(text);
  // Text that makes no sense says nothing about which keys the kernel has.
  if (!stat) offsets_ = {};
  return stat;
}

std::optional<MemoryStat> MemoryStatParser::parse_v1(std::string_view text) {
  const auto anonymous = size<slot_of("total_rss")>(text);
  if (!anonymous) return std::nullopt;
  const Bytes active_cache = sum<slot_of("total_active_file")>(text);
  MemoryStat stat = sort_pages(
      *anonymous, sum<slot_of("total_shmem")>(text), sum<slot_of("total_cache")>(text),
      {sum<slot_of("total_active_anon"), slot_of("total_inactive_anon")>(text),
       active_cache + sum<slot_of("total_inactive_file")>(text), sum<slot_of("total_unevictable")>(text)});
  stat.resident = stat.heap + stat.shared;
  stat.active_cache = active_cache;
  stat.mapped = sum<slot_of("total_mapped_file")>(text);
  stat.swapped = size<slot_of("total_swap")>(text).value_or(0);
  const auto limit = value<slot_of("hierarchical_memory_limit")>(text);
  stat.inherited_limit = parse_limit(limit.value_or("")).value_or(kUnlimited);
  return stat;
}

std::optional<MemoryStat> MemoryStatParser::parse_v2(std::string_view text) {
  const auto anonymous = size<slot_of("anon")>(text);
  if (!anonymous) return std::nullopt;
  const Bytes active_cache = sum<slot_of("active_file")>(text);
  MemoryStat stat =
      sort_pages(*anonymous, sum<slot_of("shmem")>(text), sum<slot_of("file")>(text),
                 {sum<slot_of("active_anon"), slot_of("inactive_anon")>(text),
                  active_cache + sum<slot_of("inactive_file")>(text), sum<slot_of("unevictable")>(text)});
  stat.heap += sum<slot_of("hugetlb")>(text);
  stat.active_cache = active_cache;
  stat.mapped = sum<slot_of("file_mapped")>(text);
  stat.resident = stat.heap + stat.shared + sum<slot_of("sock")>(text);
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
