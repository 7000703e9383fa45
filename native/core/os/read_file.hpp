#pragma once

#include <fcntl.h>

#include <array>
#include <optional>
#include <string>

#include "core/os/descriptor.hpp"

namespace jobgauge {

// Returns all that is left of a file, or nothing if it cannot be read to its end.
inline std::optional<std::string> read_to_end(const Descriptor& file) {
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(file.get(), buffer.data(), buffer.size())) != 0;) {
    if (size < 0) return std::nullopt;
    text.append(buffer.data(), static_cast<size_t>(size));
  }
  return text;
}

inline std::optional<std::string> read_file(const std::string& path) {
  return read_to_end(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

}  // namespace jobgauge
