#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/descriptor.hpp"

namespace jobgauge {

inline rlim_t descriptor_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// Whether a quarter of the descriptor table is in use. The kernel gives out the lowest free descriptor, so
// the latest one tells how full the table is.
inline bool is_table_crowded(const Descriptor& latest) {
  return latest && static_cast<rlim_t>(latest.get()) > descriptor_limit() / 4;
}

// Whether the last few descriptors have been reached. They are kept for sockets, output files, and files that
// are opened for one read.
inline bool is_table_nearly_full(const Descriptor& latest) {
  const rlim_t limit = descriptor_limit();
  return latest && static_cast<rlim_t>(latest.get()) + std::min<rlim_t>(limit / 4, 48) >= limit;
}

// The same for a caller that has opened nothing lately. `any` is an open descriptor.
inline bool are_descriptors_short(int any) {
  const Descriptor next(fcntl(any, F_DUPFD_CLOEXEC, 0));
  return !next || is_table_nearly_full(next);
}

// Gives the calling thread a table of its own, which has only `kept`. Before Linux 5.9 it changes nothing.
inline void leave_descriptor_table(int kept) {
  // These are close_range and CLOSE_RANGE_UNSHARE, which older headers lack.
  constexpr long kCloseRange = 436;
  constexpr unsigned kUnshare = 2;
  if (syscall(kCloseRange, kept + 1, ~0U, kUnshare) == 0 && kept > 0) syscall(kCloseRange, 0, kept - 1, 0);
}

// Each time the descriptor table doubles, a process with threads stalls for 8-16 ms. Growing it
// beforehand keeps that out of the samples, and is free while the process has one thread.
inline void grow_descriptor_table() {
  constexpr rlim_t kSlots = 4096;
  const Descriptor any(open("/", O_PATH | O_CLOEXEC));
  const Descriptor last(
      fcntl(any.get(), F_DUPFD_CLOEXEC, static_cast<int>(std::min(descriptor_limit(), kSlots)) - 1));
}

}  // namespace jobgauge
