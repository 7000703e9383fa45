#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>

namespace jobgauge {

// The exit statuses for a fault of jobgauge's own, for a command that cannot be run, and for one that does
// not exist.
constexpr int kOwnFailure = 125;
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

// Writes all of `text`, even to a descriptor that someone has made non-blocking. Returns false with errno
// set.
inline bool write_whole(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = write(fd, text.data(), text.size());
    pollfd writable{fd, POLLOUT, 0};
    if (size >= 0) {
      text.remove_prefix(static_cast<size_t>(size));
    } else if (errno != EAGAIN || poll(&writable, 1, -1) < 0) {
      return false;
    }
  }
  return true;
}

// If standard error cannot be written, there is nowhere to say so.
inline void write_error(const std::string& text) { write_whole(STDERR_FILENO, text); }

inline void complain(const std::string& problem) { write_error("jobgauge: " + problem + "\n"); }

[[noreturn]] inline void fail(const std::string& action, int status = kOwnFailure) {
  complain("cannot " + action + ": " + std::strerror(errno));
  _exit(status);
}

}  // namespace jobgauge
