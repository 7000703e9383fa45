#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string_view>

#include "core/os/descriptor.hpp"
#include "core/text.hpp"

namespace jobgauge {

// A small kernel file that is held open and read again from its start.
class CounterFile {
 public:
  CounterFile() = default;
  CounterFile(int folder, const char* name, int access = O_RDONLY)
      : fd_(openat(folder, name, access | O_CLOEXEC)) {}

  explicit operator bool() const { return static_cast<bool>(fd_); }
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] const Descriptor& descriptor() const { return fd_; }

  // Returns `parse(text)`, which is an optional. Returns nothing if the file never opened, if its cgroup
  // or process has gone, or if it is too long to have been read whole.
  template <typename Parse>
  [[nodiscard]] auto read(Parse parse) const -> decltype(parse(std::string_view())) {
    if (!fd_) return std::nullopt;
    std::array<char, 16384> buffer;
    const ssize_t size = pread(fd_.get(), buffer.data(), buffer.size(), 0);
    if (size < 0 || static_cast<size_t>(size) == buffer.size()) return std::nullopt;
    return parse(std::string_view(buffer.data(), static_cast<size_t>(size)));
  }

  [[nodiscard]] std::optional<std::int64_t> read_number() const { return read(parse_number); }

 private:
  Descriptor fd_;
};

}  // namespace jobgauge
