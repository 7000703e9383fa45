#include "core/cgroup/cgroup_reader.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/cgroup/process_list.hpp"
#include "core/os/clock.hpp"
#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::cgroup {
namespace {

constexpr Nanos kTotalsPeriod = 50 * kMillisecond;
// A refresh and the probes that follow it cost as much as ten ticks. What cannot wait brings one on sooner.
constexpr Nanos kRefreshPeriod = 200 * kMillisecond;

// On v2, reading cpu.stat visits every CPU under a lock that the whole host shares. So a job reads it at most
// once in a millisecond for each CPU, and in no more than a five-hundredth of the time.
Nanos least_cpu_period(Nanos cost) {
  static const Nanos for_cpus = sysconf(_SC_NPROCESSORS_ONLN) * kMillisecond;
  return std::min(std::max(for_cpus, 500 * cost), 400 * kMillisecond);
}

template <typename T>
void keep_latest(std::optional<T>& known, const std::optional<T>& latest) {
  if (latest) known = latest;
}

}  // namespace

CgroupReader::CgroupReader(const CgroupSpec& spec)
    : memory_(spec.memory_folder, spec.version),
      proc_root_(proc::root_at("/proc")),
      lazy_memory_(proc_root_),
      top_processes_(proc_root_),
      survey_(proc_root_, memory_),
      cpu_folder_(spec.cpu_folder),
      version_(spec.version),
      faults_(memory_.root(), spec.version, proc_root_),
      watermark_(memory_.folder(), file_names(spec.version).watermark) {
  memory_.set_refresh_period(kRefreshPeriod);
  if (spec.owned) own_watermark_ = CounterFile(memory_.folder(), file_names(spec.version).watermark, O_RDWR);
}

void CgroupReader::read_totals(Nanos now) {
  if (!cpu_ && !cpu_folder_.empty()) cpu_ = CpuCounters(open_folder(AT_FDCWD, cpu_folder_.c_str()));
  const Nanos began = monotonic_now();
  keep_latest(reading_.totals.cpu, cpu_.read());
  // One slow reading may only have been preempted.
  const Nanos cost = monotonic_now() - began;
  if (version_ == Version::kV2)
    cpu_period_ = least_cpu_period(std::min(cost, std::exchange(cpu_cost_, cost)));
  keep_latest(reading_.watermark, read_watermark());
  needed_at_cpu_read_ = reading_.needed;
  reading_.cpu_read_at = now;
}

bool CgroupReader::read(Nanos now, Depth depth) {
  if (!memory_.read(now, depth)) return false;
  if (memory_.oom_kills() == reading_.totals.oom_kills && top_processes_.count_if_due(now, memory_)) {
    if (!memory_.read(now, Depth::kExact)) return false;
    if (memory_.oom_kills() == reading_.totals.oom_kills) top_processes_.confirm(now);
  }
  const bool refreshed = memory_.refreshed_at() == now;
  const bool is_due = refreshed || (depth == Depth::kTick &&
                                    now - reading_.cpu_read_at >= std::max(kTotalsPeriod, cpu_period_));
  survey_.note_memory();
  const bool has_news = is_due && survey_.update(now, depth == Depth::kExact);
  const Bytes lazy = lazy_memory_.update(now, memory_);
  reading_.needed = std::max<Bytes>(memory_.needed() - lazy, 0) + survey_.further_needed();
  reading_.lazy = lazy;
  most_lazy_ = std::max(most_lazy_, lazy);
  reading_.parts = memory_.parts();
  reading_.parts.heap = std::max<Bytes>(reading_.parts.heap - lazy, 0);
  reading_.charged = memory_.usage();
  reading_.headroom = memory_.reclaims_at() - memory_.usage();

  // A fall in memory may be the last process exiting, and the cgroup is removed soon after that.
  const bool may_be_ending = reading_.needed < needed_at_cpu_read_ / 8;
  const bool is_wanted = is_due || depth == Depth::kGlanceWithTotals;
  if (depth == Depth::kExact || may_be_ending || (is_wanted && now - reading_.cpu_read_at >= cpu_period_))
    read_totals(now);
  if (refreshed || has_news || may_be_ending) reading_.probes_due_at = now;
  if (refreshed) {
    reading_.totals.oom_kills = memory_.oom_kills();
    reading_.limit = memory_.working_limit();
    reading_.oom_limit = memory_.snapshot_at_kill().limit;
    reading_.truncated = memory_.truncated();
  }
  return true;
}

std::optional<Nanos> CgroupReader::peek_cpu(Nanos now) {
  if (now - std::max(reading_.cpu_read_at, cpu_peeked_at_) < std::max(kTotalsPeriod * 3 / 4, cpu_period_))
    return std::nullopt;
  cpu_peeked_at_ = now;
  return cpu_.read_total();
}

OomSnapshot CgroupReader::snapshot(bool at_kill) const {
  OomSnapshot snapshot = at_kill ? memory_.snapshot_at_kill() : memory_.snapshot_now();
  snapshot.processes = top_processes_.largest();
  snapshot.counted_at = top_processes_.taken_at();
  return snapshot;
}

std::optional<double> CgroupReader::value(std::string_view name) const {
  if (name == "lazyBytes") return most_lazy_;
  return name == "truncated" ? reading_.truncated : survey_.value(name);
}

std::vector<pid_t> CgroupReader::processes() const { return processes_of(memory_.root()); }

std::optional<Bytes> CgroupReader::read_watermark() {
  return own_watermark_ ? own_watermark_.read_number() : watermark_.read_number();
}

// v1 resets it for every reader. v2 resets it for this descriptor from Linux 6.12, and refuses before.
bool CgroupReader::reset_watermark() {
  if (own_watermark_ && pwrite(own_watermark_.fd(), "0\n", 2, 0) != 2) own_watermark_ = {};
  return static_cast<bool>(own_watermark_);
}

}  // namespace jobgauge::cgroup
