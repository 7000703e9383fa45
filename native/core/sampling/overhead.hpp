#pragma once

#include <sys/types.h>

#include <ctime>
#include <memory>
#include <vector>

#include "core/os/counter_file.hpp"
#include "core/proc/own_helpers.hpp"
#include "core/reader_wrapper.hpp"

namespace jobgauge {

// The part of a target's figures that is jobgauge's own doing.
class Overhead {
 public:
  // The target holds this process and the launcher's, none of which is the user's work.
  static Overhead of_process(const std::vector<pid_t>& launcher_pids);
  // The target holds a program that watches itself, of which only the sampling thread is ours.
  static Overhead of_thread(clockid_t cpu_clock);

  // Has every `proc::OwnHelper` count too. A cgroup holds them, whereas a tree leaves them out.
  void include_helpers() { includes_helpers_ = true; }

  [[nodiscard]] bool has_helpers() const { return includes_helpers_ && proc::OwnHelper::any(); }
  [[nodiscard]] Bytes memory() const;
  [[nodiscard]] CpuTime cpu() const;
  [[nodiscard]] Nanos total_cpu() const;

 private:
  [[nodiscard]] Nanos cpu_of_helpers() const;

  clockid_t cpu_clock_ = CLOCK_PROCESS_CPUTIME_ID;
  CounterFile statm_;
  Bytes launcher_memory_ = 0;
  bool includes_helpers_ = false;
};

// Takes the overhead out of needed memory and CPU time. Charged memory stays as the kernel bills it.
class WithoutOverhead final : public ReaderWrapper {
 public:
  WithoutOverhead(std::unique_ptr<TargetReader> whole, Overhead overhead);

  bool read(Nanos now, Depth depth) override;
  std::optional<Nanos> peek_cpu(Nanos now) override;

 private:
  Overhead overhead_;
  Bytes memory_ = 0;
  // The target's needed memory when that was read.
  Bytes whole_ = 0;
  CpuTime cpu_;
};

}  // namespace jobgauge
