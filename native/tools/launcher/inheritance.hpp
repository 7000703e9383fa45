#pragma once

#include <csignal>
#include <vector>

namespace jobgauge::launcher {

// The signal settings and descriptors that the launcher was started with. They belong to the command, and to
// none of the launcher's helpers.
class Inheritance {
 public:
  // Records them, and then makes the process fit to supervise: every signal is blocked, SIGCHLD is not
  // ignored, and descriptors 0 to 2 are taken so that none of ours is mistaken for one. Construct this before
  // opening anything. `ours` is a descriptor that was passed for the launcher itself. If this throws, the
  // signal settings are as they were.
  explicit Inheritance(int ours = -1);

  // Restores the signal settings. The command's process calls this between fork and exec.
  void restore_signals() const;

  // Closes the inherited descriptors, so that a pipe ends when the command closes it. Standard error stays
  // open, for the table.
  void close_descriptors() const;

 private:
  sigset_t mask_{};
  struct sigaction on_child_ {};
  std::vector<int> descriptors_;
};

}  // namespace jobgauge::launcher
