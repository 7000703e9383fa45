#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "core/os/allowance.hpp"
#include "core/os/pages.hpp"
#include "core/proc/programs.hpp"
#include "core/proc/turnover.hpp"
#include "core/reader_wrapper.hpp"

namespace jobgauge {

struct ProgramsSpec {
  std::string proc_root = "/proc";
  // The launcher of a measured command, or 0.
  pid_t launcher = 0;
  // jobgauge's other processes.
  std::vector<pid_t> excluded;
  // For a target that is one of many, and older than its watch, how many there are. Looks are then too rare
  // to give totals.
  std::shared_ptr<const std::atomic<size_t>> target_count;
  // These are given for a target that can be suspended while the sampler runs on.
  std::optional<cgroup::Freezers> freezers;
};

// Adds the target's programs to a reader, and the I/O and the waits that its processes show.
//
// It looks when memory has moved by 2%, or when a process has come, gone or mapped a file. Otherwise it looks
// every 50 ms. Both slow down while the programs stay the same, but for a rise to a new peak. Beyond a first
// 30 ms, that takes 0.2% of a core at most, or up to 2% where one look takes over 2 ms. Checking the members
// and their files takes 0.1% each at most. Many targets share 0.5%, though each has at least 0.005%.
class WithPrograms final : public ReaderWrapper {
 public:
  WithPrograms(std::unique_ptr<TargetReader> target, ProgramsSpec spec);

  bool read(Nanos now, Depth depth) override;
  bool is_at_rest(Nanos now) override;
  std::optional<Work> read_work() override;
  [[nodiscard]] std::optional<double> value(std::string_view name) const override;
  Breakdown take_breakdown() override { return programs_.take_breakdown(); }

 private:
  [[nodiscard]] bool is_one_of_many() const { return spec_.target_count != nullptr; }
  [[nodiscard]] bool has_memory_moved() const;
  void check_for_change(Nanos now);
  Nanos look(Nanos now, bool is_for_memory);
  bool look_at_memory(Nanos now, Bytes change);
  void look_at_all(Nanos now);
  [[nodiscard]] std::vector<pid_t> users_processes() const;

  Allowance looks_;
  // A mark of one of many targets is the start or the end of a step, whose srun no later look may meet.
  Allowance looks_at_marks_{1000, 2 * kMillisecond};
  // The first kind of check costs much only on a host where others keep starting processes, and the second in
  // a large job.
  Allowance member_checks_{1000, 2 * kMillisecond};
  Allowance file_checks_{1000, 2 * kMillisecond};
  Nanos read_at_ = 0;
  Nanos due_at_ = 0;
  // These three are of any look, and the rest of those that read more than memory.
  Bytes needed_at_look_ = 0;
  Bytes highest_at_look_ = 0;
  Nanos memory_seen_at_ = 0;
  Bytes read_at_change_ = 0;
  std::optional<Bytes> charged_at_look_;
  Nanos looked_at_ = 0;
  // The processes at the latest look, and when they were last checked to be the same.
  std::vector<pid_t> members_;
  Nanos checked_at_ = 0;
  bool has_changed_ = false;
  std::optional<Bytes> watermark_at_work_;
  long host_cpus_ = sysconf(_SC_NPROCESSORS_ONLN);
  Bytes host_bytes_ = sysconf(_SC_PHYS_PAGES) * page_size();
  ProgramsSpec spec_;
  int proc_root_;
  proc::Programs programs_;
  // This is absent for a target that is one of many.
  std::optional<proc::Turnover> turnover_;
};

}  // namespace jobgauge
