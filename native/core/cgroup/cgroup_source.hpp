#pragma once

#include <string>

#include "core/cgroup/census.hpp"
#include "core/cgroup/cpu.hpp"
#include "core/cgroup/hierarchy.hpp"
#include "core/source.hpp"

namespace jobgauge::cgroup {

struct CgroupSpec {
  Version version = Version::kV1;
  std::string memory_folder;
  // Empty where the cgroup has no CPU counters.
  std::string cpu_folder;
  // Whether we made the cgroup. Only then is anything written to it.
  bool owned = false;
  std::string proc_root = "/proc";
};

class CgroupSource final : public Source {
 public:
  // Throws std::system_error if a folder cannot be read.
  explicit CgroupSource(const CgroupSpec& spec);

  bool read(Nanos now, Depth depth) override;
  bool reset_watermark() override;
  [[nodiscard]] Scene scene(bool at_kill) const override;

 private:
  Hierarchy memory_;
  Census census_;
  CpuCounters cpu_;
  CounterFile io_;
  CounterFile watermark_;
  bool resettable_ = false;
  Bytes needed_at_cpu_read_ = 0;
};

}  // namespace jobgauge::cgroup
