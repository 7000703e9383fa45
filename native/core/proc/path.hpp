#pragma once

#include <sys/types.h>

#include <array>
#include <cstdio>

#include "core/os/counter_file.hpp"

namespace jobgauge::proc {

// "PID/leaf", relative to the root of /proc, built without allocating.
class Path {
 public:
  Path(pid_t pid, const char* leaf) { (void)std::snprintf(text_.data(), text_.size(), "%d/%s", pid, leaf); }
  [[nodiscard]] const char* c_str() const { return text_.data(); }

 private:
  std::array<char, 64> text_{};
};

inline CounterFile open_file(int root, pid_t pid, const char* leaf) {
  return {root, Path(pid, leaf).c_str()};
}

}  // namespace jobgauge::proc
