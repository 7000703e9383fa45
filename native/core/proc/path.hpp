#pragma once

#include <sys/types.h>

#include <array>
#include <cstdio>
#include <map>
#include <mutex>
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

// Returns a descriptor for /proc, or for where it is mounted. All readers share it, and it is never closed,
// so a background thread can go on using it. Throws std::system_error if the folder cannot be opened.
inline int root_at(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, int> roots;
  const std::lock_guard lock(mutex);
  if (const auto known = roots.find(path); known != roots.end()) return known->second;
  const int root = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (root < 0) throw_errno("cannot open " + path);
  return roots[path] = root;
}

inline CounterFile open_file(int root, pid_t pid, const char* leaf) {
  return {root, Path(pid, leaf).c_str()};
}

}  // namespace jobgauge::proc
