#pragma once

#include <string>

#include "core/cgroup/cpu.hpp"
#include "core/cgroup/faults.hpp"
#include "core/cgroup/hierarchy.hpp"
#include "core/cgroup/lazy_memory.hpp"
#include "core/cgroup/process_survey.hpp"
#include "core/cgroup/top_processes.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::cgroup {

struct CgroupSpec {
  Version version = Version::kV1;
  std::string memory_folder;
  // This is empty where the cgroup has no CPU counters. On v1 a scheduler may make it after the memory
  // folder.
  std::string cpu_folder;
  // Whether we made the cgroup. Only then is anything written to it.
  bool owned = false;
};

class CgroupReader final : public TargetReader {
 public:
  // Throws std::system_error if a folder cannot be read.
  explicit CgroupReader(const CgroupSpec& spec);

  bool read(Nanos now, Depth depth) override;
  bool is_at_rest(Nanos /*now*/) override { return memory_.is_at_rest(); }
  std::optional<Nanos> peek_cpu(Nanos now) override;
  bool reset_watermark() override;
  std::optional<Bytes> read_watermark() override;
  std::optional<Faults> read_faults() override { return faults_.read(); }
  std::optional<Work> read_work() override { return faults_.read_work(); }
  [[nodiscard]] OomSnapshot snapshot(bool at_kill) const override;
  [[nodiscard]] std::optional<double> value(std::string_view name) const override;
  [[nodiscard]] std::vector<pid_t> processes() const override;
  void forget_recent_peak() override { memory_.forget_recent_peak(); }
  void note_process_change() override { survey_.note_change(); }

 private:
  void read_totals(Nanos now);

  Hierarchy memory_;
  int proc_root_;
  LazyMemory lazy_memory_;
  TopProcesses top_processes_;
  ProcessSurvey survey_;
  std::string cpu_folder_;
  CpuCounters cpu_;
  // The least time between two readings of `cpu_`, and what the latest took.
  Nanos cpu_period_ = 0;
  Nanos cpu_cost_ = 0;
  Nanos cpu_peeked_at_ = 0;
  Version version_;
  FaultCounters faults_;
  ControlFile watermark_;
  // The watermark is held open for writing for as long as resetting it works.
  CounterFile own_watermark_;
  Bytes needed_at_cpu_read_ = 0;
  Bytes most_lazy_ = 0;
};

}  // namespace jobgauge::cgroup
