// cpuacct.usage   cpuacct.stat   cpu.stat (v2)
// 3239882113      user 99        usage_usec 3239882
//                 system 224     user_usec 995644
//                                system_usec 2244237
#pragma once

#include <optional>
#include <string_view>

#include "core/os/control_file.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::cgroup {

// Leaves `total` as the sum of the two ticked figures.
std::optional<CpuTime> parse_cpuacct_stat(std::string_view text);
std::optional<CpuTime> parse_cpu_stat(std::string_view text);

// A cgroup's CPU time, with that of its descendants, removed ones too. A hybrid host may keep it in
// another version of cgroups than its memory, so the folder's own files decide.
class CpuCounters {
 public:
  CpuCounters() = default;
  explicit CpuCounters(Descriptor folder);

  explicit operator bool() const { return static_cast<bool>(stat_); }
  [[nodiscard]] std::optional<CpuTime> read() const;
  [[nodiscard]] std::optional<Nanos> read_total() const;

 private:
  Descriptor folder_;
  ControlFile v1_usage_;
  ControlFile stat_;
};

}  // namespace jobgauge::cgroup
