#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include "core/proc/memory.hpp"

namespace jobgauge::proc {

// Reads smaps_rollup for some processes on a thread of its own, because the kernel walks every page
// for it: 24 ms for each gigabyte.
class RollupPass {
 public:
  struct Entry {
    pid_t pid;
    std::optional<Rollup> rollup;
  };

  // `proc_root` must outlive the pass. Throws std::system_error if no thread can be started.
  RollupPass(int proc_root, const std::vector<pid_t>& pids);
  RollupPass(const RollupPass&) = delete;
  RollupPass& operator=(const RollupPass&) = delete;
  ~RollupPass();

  [[nodiscard]] bool finished() const { return finished_; }
  // These two are valid once it has finished.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] Nanos cpu_cost() const { return cpu_cost_; }

 private:
  std::vector<Entry> entries_;
  Nanos cpu_cost_ = 0;
  std::atomic<bool> abandoned_{false};
  std::atomic<bool> finished_{false};
  std::thread thread_;
};

}  // namespace jobgauge::proc
