#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/os/descriptor.hpp"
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

  // Throws std::system_error for want of a thread or a descriptor.
  RollupPass(int proc_root, const std::vector<pid_t>& pids);
  RollupPass(const RollupPass&) = delete;
  RollupPass& operator=(const RollupPass&) = delete;
  // Never waits. A read cannot be interrupted, so the thread finishes the one it is in and then ends.
  ~RollupPass() { work_->abandoned = true; }

  [[nodiscard]] bool finished() const { return work_->finished; }
  // The entries and the cost are valid once the pass has finished.
  [[nodiscard]] const std::vector<Entry>& entries() const { return work_->entries; }
  [[nodiscard]] Nanos cpu_cost() const { return work_->cpu_cost; }

 private:
  // The thread can outlive the pass, so it shares the ownership of all that it touches.
  struct Work {
    Descriptor proc_root;
    std::vector<Entry> entries;
    Nanos cpu_cost = 0;
    std::atomic<bool> abandoned{false};
    std::atomic<bool> finished{false};
  };

  std::shared_ptr<Work> work_ = std::make_shared<Work>();
};

}  // namespace jobgauge::proc
