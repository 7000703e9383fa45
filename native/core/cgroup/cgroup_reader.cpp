#include "core/cgroup/cgroup_reader.hpp"

#include "core/cgroup/process_list.hpp"
#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::cgroup {
namespace {

constexpr Nanos kTotalsPeriod = 50 * kMillisecond;

template <typename T>
void keep_latest(std::optional<T>& known, const std::optional<T>& latest) {
  if (latest) known = latest;
}

}  // namespace

CgroupReader::CgroupReader(const CgroupSpec& spec)
    : memory_(spec.memory_folder, spec.version),
      proc_root_(proc::open_root("/proc")),
      lazy_memory_(proc_root_.get()),
      top_processes_(proc_root_.get()),
      survey_(proc_root_.get(), memory_, spec.version),
      cpu_folder_(spec.cpu_folder),
      watermark_(memory_.folder(), file_names(spec.version).watermark) {
  if (spec.owned) own_watermark_ = CounterFile(memory_.folder(), file_names(spec.version).watermark, O_RDWR);
}

void CgroupReader::read_totals(Nanos now) {
  if (!cpu_ && !cpu_folder_.empty()) cpu_ = CpuCounters(open_folder(AT_FDCWD, cpu_folder_.c_str()));
  keep_latest(reading_.totals.cpu, cpu_.read());
  keep_latest(reading_.watermark, own_watermark_ ? own_watermark_.read_number() : watermark_.read_number());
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
  const bool is_due = refreshed || (depth == Depth::kTick && now - reading_.cpu_read_at >= kTotalsPeriod);
  const bool has_news = is_due && survey_.update(now, depth == Depth::kExact);
  const Bytes lazy = lazy_memory_.update(now, memory_);
  reading_.needed = std::max<Bytes>(memory_.needed() - lazy, 0) + survey_.further_needed();
  reading_.parts = memory_.parts();
  reading_.parts.heap = std::max<Bytes>(reading_.parts.heap - lazy, 0);
  reading_.charged = memory_.usage();

  // A fall in memory may be the last process exiting, and the cgroup is removed soon after that.
  const bool may_be_ending = reading_.needed < needed_at_cpu_read_ / 8;
  if (is_due || may_be_ending || depth == Depth::kGlanceWithTotals) read_totals(now);
  if (refreshed || has_news || may_be_ending) reading_.probes_due_at = now;
  if (refreshed) {
    reading_.totals.oom_kills = memory_.oom_kills();
    reading_.limit = memory_.working_limit();
    reading_.oom_limit = memory_.snapshot_at_kill().limit;
    reading_.truncated = memory_.truncated();
  }
  return true;
}

OomSnapshot CgroupReader::snapshot(bool at_kill) const {
  OomSnapshot snapshot = at_kill ? memory_.snapshot_at_kill() : memory_.snapshot_now();
  snapshot.processes = top_processes_.largest();
  snapshot.counted_at = top_processes_.taken_at();
  return snapshot;
}

std::optional<double> CgroupReader::value(std::string_view name) const {
  return name == "truncated" ? reading_.truncated : survey_.value(name);
}

std::vector<pid_t> CgroupReader::processes() const { return processes_of(memory_.root()); }

// v1 resets it for every reader. v2 resets it for this descriptor from Linux 6.12, and refuses before.
bool CgroupReader::reset_watermark() {
  if (own_watermark_ && pwrite(own_watermark_.fd(), "0\n", 2, 0) != 2) own_watermark_ = {};
  return static_cast<bool>(own_watermark_);
}

}  // namespace jobgauge::cgroup
