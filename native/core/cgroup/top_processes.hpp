#pragma once

#include <vector>

#include "core/cgroup/hierarchy.hpp"
#include "core/oom_snapshot.hpp"

namespace jobgauge::cgroup {

// The largest processes of a cgroup that may run out of memory. A victim cannot be asked afterwards,
// so they are counted ahead of time, once memory is past half of what the cgroup may use. Counting takes 0.5%
// of a core at most.
class TopProcesses {
 public:
  static constexpr size_t kKept = 8;

  explicit TopProcesses(int proc_root);

  // Returns whether it has counted. The count is dropped unless `confirm` follows, because one that is
  // made just after a kill lacks the victim.
  bool count_if_due(Nanos now, const Hierarchy& memory);
  void confirm(Nanos now);

  // The largest process comes first.
  [[nodiscard]] const std::vector<ProcessSize>& largest() const { return largest_; }
  [[nodiscard]] Nanos taken_at() const { return taken_at_; }

 private:
  void count(const Group& root);

  int proc_root_;
  Bytes host_memory_;
  std::vector<ProcessSize> counted_;
  std::vector<ProcessSize> largest_;
  Nanos taken_at_ = 0;
  // No count is made before this time, however memory grows.
  Nanos affordable_at_ = 0;
  // The lowest needed memory since the last count.
  Bytes lowest_ = 0;
};

}  // namespace jobgauge::cgroup
