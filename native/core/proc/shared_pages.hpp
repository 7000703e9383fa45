#pragma once

#include <memory>
#include <vector>

#include "core/proc/process.hpp"
#include "core/proc/rollup_pass.hpp"

namespace jobgauge::proc {

// Adds up the needed memory of some processes so that a page they share counts once.
//
// Each tick gets an estimate: a fork is not counted for what its parent had, and all shared memory is
// taken to be one region. A pass over the proportional sizes corrects both in the background, for pages
// that a fork has since copied and for separate regions.
class SharedPages {
 public:
  explicit SharedPages(int proc_root) : proc_root_(proc_root) {}

  // Call before `child` is among the members. `parent` is null unless it is one.
  void join(Process& child, const Process* parent);
  // `held` is the anonymous memory that `parent` was counted for before it exited.
  static void hand_down(pid_t parent, Bytes held, std::vector<Process>& members);

  Bytes needed(Nanos now, std::vector<Process>& members);

 private:
  struct Sums {
    Bytes anonymous = 0;
    Bytes inherited = 0;
    Bytes shared = 0;
    Bytes largest_shared = 0;
    // Anonymous memory of the processes that may be sharing some.
    Bytes in_forks = 0;
  };

  static Sums add_up(const std::vector<Process>& members);
  void start_pass(Nanos now, const std::vector<Process>& members);
  void apply_pass(std::vector<Process>& members);

  int proc_root_;
  std::unique_ptr<RollupPass> pass_;
  Nanos next_pass_ = 0;
  // How much the sharing has changed since the pass began. A pass is not atomic, so change spoils it.
  Bytes changed_since_pass_ = 0;
  Sums previous_;
  Bytes measured_shared_ = 0;
};

}  // namespace jobgauge::proc
