#include "core/os/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "core/os/thread.hpp"

namespace jobgauge {

Child::Child(const std::vector<std::string>& words) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  Descriptor read_end(ends[0]);
  const Descriptor write_end(ends[1]);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, write_end.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

  // Batch systems send signals to a whole job, and the child must outlast them. Only SIGPIPE gets through.
  sigset_t pipe_signal;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &pipe_signal);
  posix_spawnattr_setsigmask(&attributes, &others);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  std::vector<char*> arguments(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index)
    arguments[index] = const_cast<char*>(words[index].c_str());
  if (posix_spawn(&pid_, arguments[0], &files, &attributes, arguments.data(), environ) == 0) {
    output_ = std::move(read_end);
  } else {
    pid_ = 0;
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

Child::~Child() {
  if (pid_ == 0) return;
  kill();
  if (waitpid(pid_, nullptr, WNOHANG) != 0) return;
  try {
    // A child that is stuck in a driver does not die.
    start_detached_thread("jobgauge-reap", [pid = pid_] { waitpid(pid, nullptr, 0); });
  } catch (const std::system_error&) {
    // It stays a zombie until this process ends.
    return;
  }
}

void Child::kill() const {
  if (!status()) ::kill(-pid_, SIGKILL);
}

std::optional<int> Child::status() const {
  siginfo_t ending{};
  if (pid_ == 0 || waitid(P_PID, pid_, &ending, WEXITED | WNOHANG | WNOWAIT) != 0) return -1;
  if (ending.si_pid == 0) return std::nullopt;
  return ending.si_code == CLD_EXITED ? ending.si_status : -1;
}

}  // namespace jobgauge
