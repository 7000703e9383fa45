#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/os/error.hpp"

namespace jobgauge::launcher {

// A child of the launcher. The launcher ends by `_exit`, so this is destroyed only when setting up has
// thrown, and it then takes the child with it.
class Fork {
 public:
  Fork() = default;
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;
  ~Fork() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  // Forks, and returns true in the child. Throws std::system_error with the text `failure`.
  bool enter(const char* failure) {
    pid_ = fork();
    if (pid_ < 0) throw_errno(failure);
    return pid_ == 0;
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_ = 0;
};

}  // namespace jobgauge::launcher
