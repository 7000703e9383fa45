#include "core/proc/mapped_pieces.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/os/pages.hpp"
#include "core/proc/mappings.hpp"

namespace jobgauge::proc {
namespace {

constexpr Bytes kPiece = 64 * kKiB;
// The pieces of a window are looked at with one call.
constexpr Bytes kWindow = 512 * kKiB;
constexpr Bytes kMostWindows = 64;

// Calls `visit(number)` for each piece between two offsets of a window whose first page is mapped.
template <typename Visit>
void for_each_present(const CounterFile& pagemap, const Mapping& mapping, Bytes from, Bytes to, Visit visit) {
  // Of a page's entry, these are the bits for "present" and "not a private copy".
  constexpr std::uint64_t kOfFile = std::uint64_t{0b101} << 61;
  std::array<std::uint64_t, kWindow / (4 * kKiB)> entries;
  constexpr Bytes kEntry = sizeof entries[0];
  const Bytes first_page = (mapping.start + from - mapping.offset) / page_size();
  const Bytes size =
      pread(pagemap.fd(), entries.data(), (to - from) / page_size() * kEntry, first_page * kEntry);
  for (Bytes index = 0; index < size / kEntry; ++index) {
    const Bytes offset = from + index * page_size();
    if (offset % kPiece == 0 && (entries[index] & kOfFile) == kOfFile) visit(offset / kPiece);
  }
}

}  // namespace

void for_each_mapped_piece(int proc_root, pid_t pid, const std::function<void(const FileInUse&)>& visit) {
  const std::string maps = read_maps(proc_root, pid);
  const std::vector<Mapping> mappings = parse_mappings(maps);
  if (mappings.empty()) return;
  const CounterFile pagemap = open_file(proc_root, pid, "pagemap");
  for (const Mapping& mapping : mappings) {
    auto file = describe_path(proc_root, pid, mapping.path);
    if (!file || file->is_in_tmpfs) continue;
    const Bytes end = std::min(mapping.offset + mapping.end - mapping.start, file->size + page_size() - 1);
    Bytes one_in = 1;
    while (file->size / one_in > kMostWindows * kWindow) one_in *= 2;
    file->whole_size = std::exchange(file->size, std::min(file->size, one_in * kPiece));
    // The middle window of each stretch is taken, since a file's start is like no other part of it.
    const Bytes stretch = one_in * kWindow;
    for (Bytes at = mapping.offset / stretch * stretch + one_in / 2 * kWindow; at < end; at += stretch) {
      const Bytes from = std::max(at, mapping.offset);
      const Bytes to = std::min(at + kWindow, end);
      if (from >= to) continue;
      for_each_present(pagemap, mapping, from, to, [&](Bytes piece) {
        file->piece = piece;
        visit(*file);
      });
    }
  }
}

}  // namespace jobgauge::proc
