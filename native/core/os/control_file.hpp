#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/os/counter_file.hpp"
#include "core/os/descriptor_table.hpp"

namespace jobgauge {

// Whether a read has failed for want of a descriptor, which does not mean that its file has gone. Clear errno
// before the read.
inline bool lacked_descriptor() { return errno == EMFILE || errno == ENFILE; }

// A file of a cgroup or of a process. It is held open while descriptors are plentiful, and otherwise opened
// for each read, which takes three times as long. `folder` must outlive it.
class ControlFile {
 public:
  ControlFile() = default;
  ControlFile(int folder, std::string name, bool always_held = false) : held_(folder, name.c_str()) {
    if (always_held || !is_table_crowded(held_.descriptor())) return;
    held_ = {};
    folder_ = folder;
    name_ = std::move(name);
  }

  explicit operator bool() const { return held_ || !name_.empty(); }

  template <typename Parse>
  [[nodiscard]] auto read(Parse parse) const {
    return name_.empty() ? held_.read(parse) : CounterFile(folder_, name_.c_str()).read(parse);
  }

  [[nodiscard]] std::optional<std::int64_t> read_number() const { return read(parse_number); }

  [[nodiscard]] std::optional<std::int64_t> read_field(std::string_view key) const {
    return read([key](std::string_view text) { return find_field(text, key); });
  }

 private:
  CounterFile held_;
  int folder_ = -1;
  std::string name_;
};

}  // namespace jobgauge
