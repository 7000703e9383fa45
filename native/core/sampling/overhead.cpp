#include "core/sampling/overhead.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <string>
#include <utility>

#include "core/os/clock.hpp"
#include "core/proc/memory.hpp"

namespace jobgauge {
namespace {

Bytes anonymous_memory(const CounterFile& statm) {
  return statm.read(proc::parse_statm).value_or(proc::Statm{}).anonymous;
}

CounterFile statm_of(pid_t pid) { return {AT_FDCWD, ("/proc/" + std::to_string(pid) + "/statm").c_str()}; }

}  // namespace

Overhead Overhead::of_process(const std::vector<pid_t>& launcher_pids) {
  Overhead overhead;
  overhead.statm_ = CounterFile(AT_FDCWD, "/proc/self/statm");
  // The launcher's processes only wait, so one reading of them is enough.
  for (const pid_t pid : launcher_pids) overhead.launcher_memory_ += anonymous_memory(statm_of(pid));
  return overhead;
}

Overhead Overhead::of_thread(clockid_t cpu_clock) {
  Overhead overhead;
  overhead.cpu_clock_ = cpu_clock;
  return overhead;
}

Bytes Overhead::memory() const {
  Bytes bytes = anonymous_memory(statm_) + launcher_memory_;
  if (includes_helpers_) {
    for (const pid_t pid : proc::OwnHelper::all()) bytes += anonymous_memory(statm_of(pid));
  }
  return bytes;
}

Nanos Overhead::cpu_of_helpers() const { return includes_helpers_ ? proc::OwnHelper::cpu() : 0; }

Nanos Overhead::total_cpu() const { return read_clock(cpu_clock_) + cpu_of_helpers(); }

CpuTime Overhead::cpu() const {
  const Nanos of_helpers = cpu_of_helpers();
  const Nanos total = read_clock(cpu_clock_) + of_helpers;
  // The sampling thread and the helpers spend nearly all their time in the kernel.
  if (cpu_clock_ != CLOCK_PROCESS_CPUTIME_ID) return {total, 0, total};
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {total, to_nanos(usage.ru_utime), to_nanos(usage.ru_stime) + of_helpers};
}

WithoutOverhead::WithoutOverhead(std::unique_ptr<TargetReader> whole, Overhead overhead)
    : ReaderWrapper(std::move(whole)), overhead_(std::move(overhead)) {}

std::optional<Nanos> WithoutOverhead::peek_cpu(Nanos now) {
  const auto whole = ReaderWrapper::peek_cpu(now);
  return whole ? std::optional(*whole - overhead_.total_cpu()) : std::nullopt;
}

bool WithoutOverhead::read(Nanos now, Depth depth) {
  const bool present = read_inner(now, depth);
  if (reading_.cpu_read_at == now) cpu_ = overhead_.cpu();
  // A driver's library takes its memory within milliseconds, which would pass for a spike of the job.
  if (reading_.cpu_read_at == now || (reading_.needed > whole_ + kMiB && overhead_.has_helpers())) {
    memory_ = overhead_.memory();
    whole_ = reading_.needed;
  }
  reading_.overhead = memory_;
  reading_.needed = std::max<Bytes>(reading_.needed - memory_, 0);
  if (auto& cpu = reading_.totals.cpu) {
    *cpu = {cpu->total - cpu_.total, cpu->user - cpu_.user, cpu->system - cpu_.system};
  }
  return present;
}

}  // namespace jobgauge
