#pragma once

#include <sys/types.h>

#include <ctime>
#include <memory>
#include <vector>

#include "core/os/counter_file.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// The part of a target's figures that is jobgauge's own doing.
class Overhead {
 public:
  // For a target that holds this process and its `helpers`, none of which is the user's work.
  static Overhead of_process(const std::vector<pid_t>& helpers, pid_t busy_helper);
  // For a program that watches itself, where only the sampling thread is ours.
  static Overhead of_thread(clockid_t cpu_clock);

  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] CpuTime cpu() const;

 private:
  clockid_t cpu_clock_ = CLOCK_PROCESS_CPUTIME_ID;
  CounterFile statm_;
  // Of a helper whose memory changes.
  CounterFile busy_statm_;
  Bytes helpers_memory_ = 0;
};

// Takes the overhead out of needed memory and CPU time. Charged memory stays as the kernel bills it.
class WithoutOverhead final : public TargetReader {
 public:
  WithoutOverhead(std::unique_ptr<TargetReader> whole, Overhead overhead);

  bool read(Nanos now, Depth depth) override;
  bool reset_watermark() override { return whole_->reset_watermark(); }
  [[nodiscard]] OomSnapshot snapshot(bool at_kill) const override { return whole_->snapshot(at_kill); }

 private:
  std::unique_ptr<TargetReader> whole_;
  Overhead overhead_;
  Bytes memory_ = 0;
  CpuTime cpu_;
};

}  // namespace jobgauge
