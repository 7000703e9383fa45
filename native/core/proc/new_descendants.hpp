#pragma once

#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "core/os/allowance.hpp"
#include "core/proc/discovery.hpp"
#include "core/proc/turnover.hpp"

namespace jobgauge::proc {

// Finds the processes that have been started since a list was made. A script may start one for each file,
// which is done with it before any list has the process.
//
// Asking every thread for its children is dear. So it is done only when the host has started a process, and a
// search that finds none must be paid for by as much other work.
class NewDescendants {
 public:
  explicit NewDescendants(int proc_root) : proc_root_(proc_root), turnover_(proc_root) {}

  // Gives `pids` with their new descendants. The youngest come first, as they may soon be gone.
  std::vector<pid_t> with(std::vector<pid_t> pids) {
    if (pids != listed_ || (debt_ == 0 && turnover_.has_moved())) {
      const std::vector<pid_t> before = found_;
      listed_ = pids;
      const Nanos cost = cost_of([this] { search(); });
      if (found_ == before) debt_ += cost;
    }
    pids.insert(pids.begin(), found_.rbegin(), found_.rend());
    return pids;
  }

  void note_other_work(Nanos cost) { debt_ = std::max<Nanos>(debt_ - cost, 0); }

 private:
  void search() {
    std::set<pid_t> known(listed_.begin(), listed_.end());
    found_.clear();
    for (std::vector<pid_t> parents = listed_; !parents.empty();) {
      const pid_t parent = parents.back();
      parents.pop_back();
      for_each_child(proc_root_, parent, [&](pid_t child) {
        if (child == getpid() || !known.insert(child).second) return;
        parents.push_back(child);
        found_.push_back(child);
      });
    }
  }

  int proc_root_;
  Turnover turnover_;
  std::vector<pid_t> listed_;
  std::vector<pid_t> found_;
  Nanos debt_ = 0;
};

}  // namespace jobgauge::proc
