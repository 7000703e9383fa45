#pragma once

#include <poll.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "core/os/clock.hpp"
#include "core/os/descriptor.hpp"

namespace jobgauge::parasol {

// Samples the memory of this process's descendants, for the two things that Parasol's -ram must cover: the
// address space of each process, which the node limits, and the memory of all, by which the hub packs nodes.
class MemoryWatch {
 public:
  // Does the sampling that is due, and returns the time at which to call again.
  Nanos sample();
  // Adds descriptors that become readable when a process ends. `sample` is then due at once.
  void add_exits(std::vector<pollfd>& wanted) const;

  // Each peak is 0 until a process has been seen.
  [[nodiscard]] std::int64_t peak_address_space_kib() const { return peak_address_space_kib_; }
  [[nodiscard]] std::int64_t peak_total_resident_kib() const { return peak_total_resident_kib_; }

 private:
  struct Process {
    pid_t parent = 0;
    std::int64_t resident_kib = 0;
    // The part of its resident size that is counted for other processes. It is at first all of it, because a
    // new process begins with its parent's pages.
    std::int64_t shared_kib = INT64_MAX;
    // This is a pidfd, until the process ends. Linux has them from 5.3.
    Descriptor exit;
  };

  bool take_exits();
  bool find_processes();
  void measure_sharing();
  void read_sizes();

  std::map<pid_t, Process> processes_;
  Nanos started_at_ = monotonic_now();
  Nanos changed_at_ = started_at_;
  std::minstd_rand random_{static_cast<std::minstd_rand::result_type>(started_at_)};
  Nanos find_at_ = 0;
  Nanos sharing_at_ = 0;
  // The command cannot have been loaded any sooner.
  Nanos sizes_at_ = started_at_ + kMillisecond;
  std::int64_t peak_address_space_kib_ = 0;
  std::int64_t peak_total_resident_kib_ = 0;
};

}  // namespace jobgauge::parasol
