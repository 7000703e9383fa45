#pragma once

#include <optional>
#include <vector>

#include "core/os/control_file.hpp"
#include "core/proc/io.hpp"
#include "core/proc/memory.hpp"
#include "core/proc/stat.hpp"

namespace jobgauge::proc {

// One process's files, and what they last said. A process that gets its pid later is not mistaken for it.
// A `read_` method that returns false has found the process reaped.
class Process {
 public:
  struct Thread {
    pid_t id = 0;
    Stat stat;
  };

  // Returns nothing, with errno set, if the process has gone or cannot be read.
  static std::optional<Process> open(int proc_root, pid_t pid);

  // This one is cheap enough for every tick.
  bool read_memory();
  bool read_totals();
  // Whether `read_memory` could find more or fewer pages of files mapped. It changes nothing.
  [[nodiscard]] bool may_have_mapped() const;
  // Whether it was a fork when its totals were last read, and has since become another program.
  [[nodiscard]] bool has_left_fork() const;
  // These two give the first of the threads, which they read at most once after each `read_memory`.
  const std::vector<pid_t>& thread_ids();
  const std::vector<Thread>& threads();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // The id under which /proc has the process's memory. That is another thread's once the first has exited.
  [[nodiscard]] pid_t memory_id() const { return memory_id_; }
  [[nodiscard]] const Stat& stat() const { return stat_; }
  // The kernel gives no I/O for another user's process.
  [[nodiscard]] const std::optional<IoBytes>& io() const { return io_; }
  [[nodiscard]] Bytes address_space() const { return statm_.mapped; }
  [[nodiscard]] Bytes anonymous() const { return statm_.anonymous + status_.swapped; }
  // The most of that which can be a fork's own. Each page that it has copied was a fault, and so was each new
  // one.
  [[nodiscard]] Bytes faulted_in() const;
  [[nodiscard]] Bytes own_heap() const { return stat_.is_fork ? faulted_in() : anonymous(); }
  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] Bytes shared() const { return status_.shared; }

  // Anonymous memory that some other process of the tree is counted for.
  Bytes inherited = 0;
  // Whether its parent is not in the tree, and so nobody there learns what it used.
  bool is_reaped_outside = false;

 private:
  Process(int proc_root, pid_t pid);
  // Whether the mapped pages are notably more or fewer than when status was last read.
  [[nodiscard]] bool has_other_mappings(const Statm& statm) const;
  bool read_stat();
  bool read_statm();
  void follow_thread(pid_t id);
  void read_status();

  int proc_root_;
  pid_t pid_;
  pid_t memory_id_;
  ControlFile stat_file_;
  ControlFile statm_file_;
  ControlFile io_file_;
  Stat stat_;
  Statm statm_;
  Bytes anonymous_at_open_ = 0;
  Status status_;
  // What statm and stat said when status was last read.
  Statm statm_at_status_;
  std::int64_t faults_at_status_ = 0;
  std::int64_t threads_at_status_ = 0;
  std::optional<IoBytes> io_;
  std::vector<pid_t> thread_ids_;
  std::vector<Thread> threads_;
};

}  // namespace jobgauge::proc
