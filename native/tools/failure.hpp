#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>

namespace jobgauge {

// How `run` ends when the fault is ours, when the command cannot be run, and when there is no such command.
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
