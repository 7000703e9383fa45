#pragma once

#include <algorithm>
#include <optional>

#include "core/proc/meminfo.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// Bounds the tmpfs files that a tree has written and does not map, which no process shows. They are at most
// what the host has gained, and at most what the tree has written to anything but a disk.
class UnseenShared {
 public:
  explicit UnseenShared(int proc_root) : proc_root_(proc_root), host_at_start_(read_host()) {}

  // `mapped` is the shared memory that the tree's processes do show.
  void update(Bytes written, Bytes mapped) {
    const auto host = host_at_start_ && written > 8 * kMiB ? read_host() : std::nullopt;
    bytes_ = host ? std::clamp<Bytes>(*host - host_at_start_.value_or(0) - mapped, 0, written) : 0;
  }

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  [[nodiscard]] std::optional<Bytes> read_host() const { return read_meminfo(proc_root_, "Shmem"); }

  int proc_root_;
  std::optional<Bytes> host_at_start_;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::proc
