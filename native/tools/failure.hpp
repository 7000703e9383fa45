#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>

namespace jobgauge {

// The exit statuses for a fault of jobgauge's own, for a command that cannot be run, and for one that does
// not exist.
constexpr int kOwnFailure = 125;
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

inline void write_error(const std::string& text) {
  // If standard error cannot be written, there is nowhere to say so.
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

inline void complain(const std::string& problem) { write_error("jobgauge: " + problem + "\n"); }

[[noreturn]] inline void fail(const std::string& action, int status = kOwnFailure) {
  complain("cannot " + action + ": " + std::strerror(errno));
  _exit(status);
}

}  // namespace jobgauge
