#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/descriptor.hpp"

namespace jobgauge {

// A program whose output is read as it runs. It is in a process group of its own, out of the way of a
// terminal's signals, and is killed with this object, which does not wait for that. If this process dies, its
// next write ends it.
class Child {
 public:
  // `words[0]` is a path. If the program cannot be started, `output` is empty.
  explicit Child(const std::vector<std::string>& words);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const Descriptor& output() const { return output_; }

  void kill() const;
  // Returns nothing while it runs, and -1 if it did not exit by itself.
  [[nodiscard]] std::optional<int> status() const;

 private:
  pid_t pid_ = 0;
  Descriptor output_;
};

}  // namespace jobgauge
