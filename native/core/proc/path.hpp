#pragma once

#include <sys/types.h>

#include <array>
#include <cstdio>
#include <string>

#include "core/os/counter_file.hpp"
#include "core/os/error.hpp"
#include "core/os/folder.hpp"

namespace jobgauge::proc {

// "PID/leaf", relative to the root of /proc, built without allocating.
class Path {
 public:
  Path(pid_t pid, const char* leaf) { (void)std::snprintf(text_.data(), text_.size(), "%d/%s", pid, leaf); }
  [[nodiscard]] const char* c_str() const { return text_.data(); }

 private:
  std::array<char, 64> text_{};
};

// Throws std::system_error if the folder cannot be opened.
inline Descriptor open_root(const std::string& path) {
  Descriptor root = open_folder(AT_FDCWD, path.c_str());
  if (!root) throw_errno("cannot open " + path);
  return root;
}

inline CounterFile open_file(int root, pid_t pid, const char* leaf) {
  return {root, Path(pid, leaf).c_str()};
}

}  // namespace jobgauge::proc
