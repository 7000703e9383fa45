#pragma once

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/proc/process.hpp"

namespace jobgauge::proc {

// Works out from the kernel's peak of each process what no look at them has seen.
class ResidentPeaks {
 public:
  // Call this for each process that is new to a look. `is_older` says that its peak so far does not count.
  void meet(const Process& process, bool is_older) {
    // A fork's peak begins with its parent's pages.
    known_[process.pid()] = {is_older ? process.status().peak_resident : 0,
                             process.stat().is_fork ? 0 : needed_};
  }
  void forget(pid_t pid) { known_.erase(pid); }

  // A peak came at some time between two looks, so it is put on top of the lesser of what the others held at
  // each. Their shared memory is left out, as the process may have mapped just that.
  void look(const std::vector<const Process*>& processes, Bytes needed) {
    needed_ = needed;
    Bytes heaps = 0;
    Bytes most_files = 0;
    for (const Process* process : processes) {
      heaps += process->own_heap();
      most_files = std::max(most_files, process->status().mapped_files);
    }
    for (const Process* process : processes) {
      const Status& status = process->status();
      const Bytes other_heaps =
          std::min(heaps - process->own_heap(), needed - process->anonymous() - process->shared());
      const Known latest{status.peak_resident,
                         std::max<Bytes>(other_heaps, 0) + most_files - status.mapped_files};
      const Known before = std::exchange(known_[process->pid()], latest);
      if (latest.peak != before.peak)
        largest_ = std::max(largest_, latest.peak + std::min(latest.beside, before.beside));
    }
  }

  // The most that a process has had resident, however briefly, together with what the other processes held
  // all the while.
  [[nodiscard]] Bytes largest() const { return largest_; }

 private:
  // A process's peak, and what the other processes held, at the latest look.
  struct Known {
    Bytes peak = 0;
    Bytes beside = 0;
  };

  std::unordered_map<pid_t, Known> known_;
  Bytes needed_ = 0;
  Bytes largest_ = 0;
};

}  // namespace jobgauge::proc
