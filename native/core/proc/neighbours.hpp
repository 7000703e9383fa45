#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/proc/process.hpp"

namespace jobgauge::proc {

// How to know the tasks that a scheduler starts, which do not descend from whoever asked for them.
struct TaskSigns {
  // The start of a variable in the environment of the command, and so of the tasks that it asks for.
  std::string ours;
  // The start of a variable that every task has, or empty if there is none.
  std::string any;
};

// Tells which processes of a job have nothing to do with one command, and follows what they use.
//
// The command's are the launcher's descendants, and the tasks that carry its variable. Any other is a
// neighbour if it is older than the launcher, or is in its session, or is a task without the variable, or
// descends from any of those. What cannot be told, such as a process of the scheduler itself, is left to
// count as the command's.
class Neighbours {
 public:
  struct Memory {
    Bytes needed = 0;
    // This is a part of `needed`.
    Bytes shared = 0;
    Bytes largest_mapped_files = 0;
    // The most that one of them, or its children, can be shown to have taken since the reading before, if
    // only for a moment.
    Bytes largest_spike = 0;

    void raise(const Memory& other) {
      needed = std::max(needed, other.needed);
      shared = std::max(shared, other.shared);
      largest_mapped_files = std::max(largest_mapped_files, other.largest_mapped_files);
      largest_spike = std::max(largest_spike, other.largest_spike);
    }
  };

  // Throws std::system_error if the launcher cannot be read.
  Neighbours(int proc_root, pid_t launcher, TaskSigns signs);

  // Sorts out those of the job's processes that are new.
  void meet(const std::vector<pid_t>& pids);
  // Reads the neighbours' memory and, if that is asked for, their CPU time and whether they are dying.
  Memory read(bool with_totals);

  // The command's tasks that do not descend from the launcher.
  [[nodiscard]] const std::vector<pid_t>& own_tasks() const { return own_tasks_; }
  [[nodiscard]] bool includes(pid_t pid) const {
    const auto known = kinds_.find(pid);
    return known != kinds_.end() && known->second == Kind::kNeighbour;
  }
  [[nodiscard]] size_t count() const { return neighbours_.size(); }
  // The CPU time that neighbours have been seen to use since the first `meet`. It counts some of it twice.
  [[nodiscard]] Nanos cpu() const { return cpu_; }
  // The same for their minor faults.
  [[nodiscard]] std::int64_t faults() const { return faults_; }
  // Returns the memory of the largest neighbour that has died since the last call.
  Bytes take_largest_death() { return std::exchange(largest_death_, 0); }

 private:
  enum class Kind { kOurs, kOurTask, kNeighbour, kUnknown, kNotYetKnown };

  struct Neighbour {
    Process process;
    Nanos cpu = 0;
    // Its minor faults with its children's, and the kernel's peak of its resident memory.
    std::int64_t faults = 0;
    Bytes peak = 0;
    // Its memory when it was last seen alive.
    Bytes needed = 0;
  };

  [[nodiscard]] Kind kind_of(pid_t pid, const Stat& stat) const;

  int proc_root_;
  pid_t launcher_pid_;
  Stat launcher_;
  TaskSigns signs_;
  std::unordered_map<pid_t, Kind> kinds_;
  std::vector<Neighbour> neighbours_;
  std::vector<pid_t> own_tasks_;
  Nanos cpu_ = 0;
  std::int64_t faults_ = 0;
  Bytes largest_death_ = 0;
};

}  // namespace jobgauge::proc
