// /proc/PID/cmdline and /proc/PID/environ: "java\0-Xmx2g\0-jar\0tool.jar\0"
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <optional>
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

// Gives the rest of the first word that starts with `prefix`. No word starts with an empty one.
inline std::optional<std::string_view> rest_of_word(std::string_view words, std::string_view prefix) {
  while (!words.empty() && !prefix.empty()) {
    const std::string_view word = take_until(words, '\0');
    if (word.substr(0, prefix.size()) == prefix) return word.substr(prefix.size());
  }
  return std::nullopt;
}

inline bool has_word_starting(std::string_view words, std::string_view prefix) {
  return rest_of_word(words, prefix).has_value();
}

}  // namespace jobgauge::proc
