// How a target stood when it ran out of memory, or as it is about to.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace jobgauge {

struct MemoryKinds {
  Bytes heap = 0;
  // Shared memory and tmpfs files.
  Bytes shared = 0;
  Bytes kernel = 0;
  Bytes swapped = 0;

  MemoryKinds& operator+=(const MemoryKinds& other) {
    heap += other.heap;
    shared += other.shared;
    kernel += other.kernel;
    swapped += other.swapped;
    return *this;
  }
};

using MemoryKind = Bytes MemoryKinds::*;

struct ProcessSize {
  pid_t pid = 0;
  Bytes resident = 0;
  std::string name;
};

struct OomSnapshot {
  Bytes limit = kUnlimited;
  // The cgroup that has the limit. It is empty if there is no limit, or if a container hides its cgroup.
  std::string limit_folder;
  // The memory that counts against the limit, as far as it lies within the target.
  MemoryKinds kinds;
  // The kind that the victim took last.
  MemoryKind rising = &MemoryKinds::heap;
  // The largest processes as they were at `counted_at`, in descending order.
  std::vector<ProcessSize> processes;
  Nanos counted_at = 0;

  // How far the readings fall short of the limit.
  [[nodiscard]] Bytes room() const {
    return std::max<Bytes>(limit - kinds.heap - kinds.shared - kinds.kernel, 0);
  }
  // Adds what the victim took after the last reading, as far as the limit had room for it.
  void add_unseen(Bytes unseen) { kinds.*rising += std::min(unseen, room()); }
};

}  // namespace jobgauge
