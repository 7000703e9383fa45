#pragma once

#include <csignal>
#include <vector>

namespace jobgauge::launcher {

// What the launcher was started with, which belongs to the command and to no helper.
class Inheritance {
 public:
  // Notes it, then makes the process fit to supervise: every signal blocked, SIGCHLD not ignored, and
  // descriptors 0 to 2 taken so that none of ours is mistaken for one. Call before opening anything.
  // `ours` is a descriptor that was passed for the launcher itself.
  explicit Inheritance(int ours = -1);

  // For the command, between fork and exec.
  void restore_signals() const;

  // So that a pipe ends when the command closes it. Standard error stays, for the table.
  void close_descriptors() const;

 private:
  sigset_t mask_{};
  struct sigaction on_child_ {};
  std::vector<int> descriptors_;
};

}  // namespace jobgauge::launcher
