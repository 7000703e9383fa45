#pragma once

#include <vector>

#include "core/os/paced_task.hpp"
#include "core/proc/process.hpp"
#include "core/proc/rollup_pass.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::proc {

// Adds up the needed memory of some processes so that a page they share counts once.
//
// Each tick gets an estimate: a fork is not counted for what its parent had, and all shared memory is
// taken to be one region. A `RollupPass` over the proportional sizes corrects both in the background, for
// pages that a fork has since copied and for separate regions.
class SharedPages {
 public:
  explicit SharedPages(int proc_root) : proc_root_(proc_root) {}

  // Notes what `child` has inherited. Call this before it is among the members, which are the processes of
  // the tree. `parent` is null unless it is a member.
  void join(Process& child, const Process* parent);
  // When `parent` exits, one of its forks must be counted for the pages that they shared. `held` is the
  // anonymous memory that `parent` was counted for.
  static void hand_down(pid_t parent, Bytes held, std::vector<Process>& members);

  // Returns the anonymous memory of the members as the heap, and their shared memory.
  MemoryParts parts(Nanos now, std::vector<Process>& members);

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
  void apply_pass(const std::vector<RollupEntry>& entries, std::vector<Process>& members);

  int proc_root_;
  PacedTask<RollupPass> pass_{50};
  // How much the sharing has changed since the pass began. A pass is not atomic, so change spoils it.
  Bytes changed_since_pass_ = 0;
  Sums previous_;
  // The shared memory of all the members, as the last pass found it.
  Bytes measured_shared_ = 0;
};

}  // namespace jobgauge::proc
