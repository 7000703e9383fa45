// /proc/PID/cmdline and /proc/PID/environ: "java\0-Xmx2g\0-jar\0tool.jar\0"
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

#include "core/proc/path.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {

// Returns an empty text if the file cannot be read. A class path or a module system can make it long.
inline std::string read_words(int proc_root, pid_t pid, const char* leaf) {
  constexpr size_t kLongest = 2 << 20;
  const Descriptor file(openat(proc_root, Path(pid, leaf).c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 16384> buffer;
  ssize_t size = 0;
  while (text.size() < kLongest && (size = read(file.get(), buffer.data(), buffer.size())) > 0)
    text.append(buffer.data(), static_cast<size_t>(size));
  return text;
}

// No word starts with an empty prefix.
inline bool has_word_starting(std::string_view words, std::string_view prefix) {
  while (!words.empty() && !prefix.empty()) {
    if (take_until(words, '\0').substr(0, prefix.size()) == prefix) return true;
  }
  return false;
}

}  // namespace jobgauge::proc
