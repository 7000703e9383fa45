#pragma once

#include <optional>

#include "core/os/counter_file.hpp"
#include "core/proc/io.hpp"
#include "core/proc/memory.hpp"
#include "core/proc/stat.hpp"

namespace jobgauge::proc {

// One process's files, held open so that a reused pid is never mistaken for it, and what they last said.
// A `read_` method that returns false has found the process reaped.
class Process {
 public:
  // Returns nothing, with errno set, if the process has gone or cannot be read.
  static std::optional<Process> open(int proc_root, pid_t pid);

  // This one is cheap enough for every tick.
  bool read_memory();
  bool read_totals();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] const Stat& stat() const { return stat_; }
  // The kernel gives no I/O for another user's process.
  [[nodiscard]] const std::optional<IoBytes>& io() const { return io_; }
  [[nodiscard]] Bytes anonymous() const { return statm_.anonymous + status_.swapped; }
  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] Bytes shared() const { return status_.shared; }

  // Anonymous memory that some other process of the tree is counted for.
  Bytes inherited = 0;

 private:
  Process(int proc_root, pid_t pid);
  bool read_stat();
  void read_status();

  int proc_root_;
  pid_t pid_;
  CounterFile stat_file_;
  CounterFile statm_file_;
  CounterFile io_file_;
  Stat stat_;
  Statm statm_;
  Status status_;
  // What statm said when status was last read.
  Statm statm_at_status_;
  std::optional<IoBytes> io_;
};

}  // namespace jobgauge::proc
