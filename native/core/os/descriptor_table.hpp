#pragma once

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

#include "core/os/descriptor.hpp"

namespace jobgauge {

// Each time the descriptor table doubles, a process with threads stalls for 8-16 ms. Growing it
// beforehand keeps that out of the samples, and is free while the process has one thread.
inline void grow_descriptor_table() {
  constexpr rlim_t kSlots = 4096;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  const Descriptor any(open("/", O_PATH | O_CLOEXEC));
  const Descriptor last(
      fcntl(any.get(), F_DUPFD_CLOEXEC, static_cast<int>(std::min(limit.rlim_cur, kSlots)) - 1));
}

}  // namespace jobgauge
