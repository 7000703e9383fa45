// Finding the processes that may have joined a tree.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/os/control_file.hpp"

namespace jobgauge::proc {

// /proc/loadavg: "0.20 0.18 0.12 1/80 11206". The last word is the newest pid.
std::optional<pid_t> parse_newest_pid(std::string_view loadavg);

using PidVisitor = std::function<void(pid_t)>;

// Whether the kernel was built with the `children` files that `for_each_child` reads.
bool lists_children(int proc_root);
void for_each_child(int proc_root, pid_t parent, const PidVisitor& visit);
void for_each_process(int proc_root, const PidVisitor& visit);

// Follows the pids that the host hands out. Looking at those few is much cheaper than asking every
// thread of a tree for its children.
class NewPids {
 public:
  explicit NewPids(int proc_root);

  // Offers each new pid to `look`, which returns false if no such process can be seen. A pid is handed out
  // before its process appears, so such a pid is offered again, less and less often.
  // Returns false if there were too many new pids, and the caller must search by other means.
  bool offer(const std::function<bool(pid_t)>& look);

  // Whether every pid so far has been seen. Some sandboxes show a newest pid that never moves.
  [[nodiscard]] bool has_seen_all() const { return has_moved_ && unseen_.empty(); }

 private:
  struct Unseen {
    pid_t pid;
    unsigned ticks;
  };

  ControlFile loadavg_;
  pid_t newest_ = 0;
  // True once the newest pid has been seen to change.
  bool has_moved_ = false;
  std::vector<Unseen> unseen_;
};

}  // namespace jobgauge::proc
