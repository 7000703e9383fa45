#include "core/proc/managed_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/os/pages.hpp"
#include "core/proc/mappings.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {
namespace {

constexpr const char* kManagingDevice = "/dev/nvidia-uvm";
// Every process that uses CUDA has a little managed memory, which is passed over.
constexpr Bytes kNotablyManaged = 8 * kMiB;

struct Ranges {
  std::vector<std::pair<Bytes, Bytes>> each;
  Bytes size = 0;
};

Ranges managed_ranges(int proc_root, pid_t pid) {
  const std::string maps = read_maps(proc_root, pid);
  Ranges ranges;
  for (const Mapping& mapping : parse_mappings(maps)) {
    if (mapping.path != kManagingDevice) continue;
    ranges.each.emplace_back(mapping.start, mapping.end);
    ranges.size += mapping.end - mapping.start;
  }
  return ranges;
}

// The driver moves pages in large blocks, so a few hundred of them stand for all.
Bytes resident_in(const Ranges& ranges, const CounterFile& pagemap) {
  const Bytes stride = std::max(ranges.size / 512, kMiB);
  Bytes resident = 0;
  Bytes offset = stride / 2;
  for (const auto& [start, end] : ranges.each) {
    for (; offset < end - start; offset += stride) {
      std::uint64_t entry = 0;
      constexpr Bytes kSize = sizeof entry;
      const bool is_read =
          pread(pagemap.fd(), &entry, kSize, (start + offset) / page_size() * kSize) == kSize;
      if (is_read && entry >> 63 != 0) resident += stride;
    }
    offset -= end - start;
  }
  return resident;
}

}  // namespace

bool ManagedMemory::host_has_driver() { return access(kManagingDevice, F_OK) == 0; }

Bytes ManagedMemory::size_in(int proc_root, pid_t pid) { return managed_ranges(proc_root, pid).size; }

void ManagedMemory::note_mapped(Bytes mapped_files) {
  unmapped_ += std::max<Bytes>(std::exchange(latest_mapped_, mapped_files) - mapped_files, 0);
}

bool ManagedMemory::has_moved() const {
  return uses_cuda_ && (std::abs(latest_mapped_ - mapped_) >= kNotablyManaged ||
                        unconfirmed_files_ - files_ >= kNotablyManaged);
}

void ManagedMemory::look(int proc_root, pid_t pid, const Status& status) {
  note_mapped(status.mapped_files);
  if (uses_cuda_ ? has_moved() || status.address_space != address_space_
                 : std::abs(status.mapped_files - mapped_) >= kNotablyManaged) {
    examine(proc_root, pid, status);
  } else if (size_ == 0) {
    files_ = unconfirmed_files_ = status.mapped_files;
  }
}

void ManagedMemory::examine(int proc_root, pid_t pid, const Status& status) {
  const Ranges ranges = managed_ranges(proc_root, pid);
  const bool had_some = size_ > 0;
  uses_cuda_ = ranges.size > 0;
  size_ = ranges.size < kNotablyManaged ? 0 : ranges.size;
  address_space_ = status.address_space;
  mapped_ = status.mapped_files;
  const Bytes resident =
      size_ == 0 ? 0 : std::min(resident_in(ranges, open_file(proc_root, pid, "pagemap")), mapped_);
  unmapped_ = std::min(unmapped_, size_);
  on_host_ = std::min(resident + unmapped_, size_);
  // Pages that have been unmapped since the status was read pass for files, until the next examination.
  const Bytes before = std::exchange(unconfirmed_files_, mapped_ - resident);
  files_ = had_some || size_ > 0 ? std::min(before, unconfirmed_files_) : mapped_;
}

}  // namespace jobgauge::proc
