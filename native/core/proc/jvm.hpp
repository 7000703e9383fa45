#pragma once

#include <sys/types.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/jvm_counters.hpp"
#include "core/proc/jvm_options.hpp"

namespace jobgauge::proc {

// Follows what the status of a JVM's process does not show: the options that it had from a file or from the
// program that it is part of, and how much of the process is not its heap. Its own counters tell both, and
// without those its mappings tell the second.
class Jvm {
 public:
  // `counters` is the path of their file, or is empty, and `size` is the anonymous memory of the process.
  // Returns false until they have been read, or have been found not to be there.
  bool look(Nanos now, int proc_root, pid_t pid, const std::string& counters, Bytes size);

  [[nodiscard]] const JvmSizes& sizes() const { return sizes_; }
  // The most that the process has had outside the heap.
  [[nodiscard]] Bytes outside_heap() const { return outside_heap_; }
  // How much more that can be for a process of this size. Mappings are dear, and so can be read seconds
  // apart.
  [[nodiscard]] Bytes unread(Bytes size) const { return size - std::min(size_by_mappings_, size); }

 private:
  struct Reading {
    // There are no counters if `has_file` is false, or if the JVM is still starting.
    bool has_file = false;
    std::optional<JvmCounters> counters;
    Bytes outside_heap = 0;
    // The anonymous memory of all the mappings, if those were read.
    Bytes size = std::numeric_limits<Bytes>::max();
  };

  static Reading read(int proc_root, pid_t pid, const std::string& counters);
  void take_in(const Reading& reading);

  PacedTask<Background<Reading>> reading_{200, 30 * kMillisecond};
  Nanos read_at_ = 0;
  Bytes size_at_reading_ = 0;
  Bytes size_by_mappings_ = std::numeric_limits<Bytes>::max();
  bool is_known_ = false;
  JvmSizes sizes_;
  // Pages stay resident when what was in them has been collected.
  Bytes most_in_use_ = 0;
  Bytes outside_heap_ = 0;
};

}  // namespace jobgauge::proc
