#pragma once

#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "core/proc/programs.hpp"
#include "core/reader_wrapper.hpp"

namespace jobgauge {

struct ProgramsSpec {
  std::string proc_root = "/proc";
  // The launcher of a measured command, or 0.
  pid_t launcher = 0;
  // jobgauge's other processes.
  std::vector<pid_t> excluded;
  // Whether the target is one of many, and older than its watch. Looks are then too rare to give totals.
  bool is_one_of_many = false;
};

// Adds the target's programs to a reader, and the I/O and the waits that its processes show.
//
// It looks when memory has moved by 2%, and otherwise every 50 ms, or less often while usage stands still.
// Beyond a first 30 ms, that takes 0.25% of a core at most, or up to 2% where one look takes over 2.5
// ms.
class WithPrograms final : public ReaderWrapper {
 public:
  WithPrograms(std::unique_ptr<TargetReader> target, ProgramsSpec spec);

  bool read(Nanos now, Depth depth) override;
  [[nodiscard]] std::optional<double> value(std::string_view name) const override;
  Breakdown take_breakdown() override { return programs_.take_breakdown(); }

 private:
  void look(Nanos now, bool is_for_memory);
  [[nodiscard]] std::vector<pid_t> users_processes() const;

  // Nothing is looked at before the first time, and something is by the second.
  Nanos affordable_at_ = 0;
  Nanos due_at_ = 0;
  Bytes needed_at_look_ = 0;
  std::optional<Bytes> charged_at_look_;
  Nanos looked_at_ = 0;
  long host_cpus_ = sysconf(_SC_NPROCESSORS_ONLN);
  ProgramsSpec spec_;
  Descriptor proc_root_;
  proc::Programs programs_;
};

}  // namespace jobgauge
