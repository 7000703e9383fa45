#include "tools/launcher/inheritance.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/os/error.hpp"
#include "core/text.hpp"

namespace jobgauge::launcher {

Inheritance::Inheritance(int ours) {
  // A standard descriptor that is closed gets a placeholder. That closes at exec, so the command finds it
  // closed as it was.
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; ++standard) {
    if (fcntl(standard, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
      throw_errno("cannot open /dev/null");
  }

  DIR* listing = opendir("/proc/self/fd");
  if (listing == nullptr) throw_errno("cannot list /proc/self/fd");
  while (const dirent* entry = readdir(listing)) {
    const auto fd = parse_number(entry->d_name);
    if (fd && fd != dirfd(listing) && fd != STDERR_FILENO && fd != ours)
      descriptors_.push_back(static_cast<int>(*fd));
  }
  closedir(listing);

  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &mask_);
  const struct sigaction by_default {};
  sigaction(SIGCHLD, &by_default, &on_child_);
}

void Inheritance::restore_signals() const {
  sigaction(SIGCHLD, &on_child_, nullptr);
  sigprocmask(SIG_SETMASK, &mask_, nullptr);
}

void Inheritance::close_descriptors() const {
  for (const int fd : descriptors_) close(fd);
}

}  // namespace jobgauge::launcher
