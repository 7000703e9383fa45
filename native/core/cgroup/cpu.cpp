#include "core/cgroup/cpu.hpp"

#include <utility>

#include "core/os/clock.hpp"

namespace jobgauge::cgroup {
namespace {

std::optional<Nanos> find_time(std::string_view text, std::string_view key, Nanos unit) {
  const auto count = find_field(text, key);
  if (!count || *count > kNever / 2 / unit) return std::nullopt;
  return *count * unit;
}

}  // namespace

std::optional<CpuTime> parse_cpuacct_stat(std::string_view text) {
  const auto user = find_time(text, "user", kUserTick);
  const auto system = find_time(text, "system", kUserTick);
  if (!user || !system) return std::nullopt;
  return CpuTime{*user + *system, *user, *system};
}

std::optional<CpuTime> parse_cpu_stat(std::string_view text) {
  const auto total = find_time(text, "usage_usec", kMicrosecond);
  const auto user = find_time(text, "user_usec", kMicrosecond);
  const auto system = find_time(text, "system_usec", kMicrosecond);
  if (!total || !user || !system) return std::nullopt;
  return CpuTime{*total, *user, *system};
}

CpuCounters::CpuCounters(Descriptor folder)
    : folder_(std::move(folder)),
      v1_usage_(folder_.get(), "cpuacct.usage"),
      stat_(folder_.get(), v1_usage_ ? "cpuacct.stat" : "cpu.stat") {}

std::optional<Nanos> CpuCounters::read_total() const {
  if (v1_usage_) return v1_usage_.read_number();
  const auto times = read();
  return times ? std::optional(times->total) : std::nullopt;
}

std::optional<CpuTime> CpuCounters::read() const {
  if (!v1_usage_) return stat_.read(parse_cpu_stat);
  const auto total = v1_usage_.read_number();
  const auto ticked = stat_.read(parse_cpuacct_stat);
  if (!total || !ticked) return std::nullopt;
  return CpuTime{*total, ticked->user, ticked->system};
}

}  // namespace jobgauge::cgroup
