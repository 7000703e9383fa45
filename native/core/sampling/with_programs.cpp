#include "core/sampling/with_programs.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/os/clock.hpp"
#include "core/proc/own_helpers.hpp"
#include "core/proc/path.hpp"

namespace jobgauge {
namespace {

constexpr Nanos kShortestPause = 50 * kMillisecond;

}  // namespace

WithPrograms::WithPrograms(std::unique_ptr<TargetReader> target, ProgramsSpec spec)
    : ReaderWrapper(std::move(target)),
      spec_(std::move(spec)),
      proc_root_(proc::open_root(spec_.proc_root)),
      programs_(proc_root_.get(), spec_.launcher, spec_.is_one_of_many) {}

bool WithPrograms::read(Nanos now, Depth depth) {
  const bool present = read_inner(now, depth);
  const Bytes change = reading_.needed - needed_at_look_;
  const bool has_moved = std::abs(change) > std::max(needed_at_look_ / 50, kMiB);
  // Even a small process moves usage as it comes or goes.
  if (reading_.charged != charged_at_look_) due_at_ = std::min(due_at_, looked_at_ + kShortestPause);
  // The totals of a phase, and of the whole, depend on a look at its end.
  const bool is_exact =
      (depth == Depth::kExact || !present) && (!spec_.is_one_of_many || now >= affordable_at_);
  if (is_exact || (now >= affordable_at_ && (has_moved || now >= due_at_)))
    look(now, !is_exact && now < due_at_);
  return present;
}

std::optional<double> WithPrograms::value(std::string_view name) const {
  const auto known = ReaderWrapper::value(name);
  if (spec_.is_one_of_many) return known;
  const auto io = [&](Bytes counted, Bytes uncounted) -> std::optional<double> {
    if (!known && !programs_.has_io()) return std::nullopt;
    return known.value_or(counted) + static_cast<double>(uncounted);
  };
  if (name == "readBytes") return io(programs_.totals().read, programs_.uncounted().read);
  if (name == "writeBytes") return io(programs_.totals().written, programs_.uncounted().written);
  if (known) return known;
  if (name == "majorFaults") return programs_.totals().major_faults;
  if (name == "cpuWaitSeconds") return to_seconds(programs_.waits().for_cpu);
  if (name == "queuedSeconds") return to_seconds(programs_.waits().queued);
  if (name == "hostCpus") return host_cpus_;
  if (name == "ioWaitSeconds") return to_seconds(programs_.waits().for_io);
  return std::nullopt;
}

void WithPrograms::look(Nanos now, bool is_for_memory) {
  const int pause_per_cost = spec_.is_one_of_many ? 20'000 : 400;
  const Nanos burst = spec_.is_one_of_many ? kMillisecond : 30 * kMillisecond;
  // The cost is this thread's CPU time, so that a busy host does not lengthen the pause.
  const Nanos began = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const Bytes change = reading_.needed - std::exchange(needed_at_look_, reading_.needed);
  bool is_explained = false;
  if (is_for_memory) {
    // A change that the known processes do not show may be that of a new one, or of one that is exiting.
    const Bytes held = programs_.held();
    const Bytes held_change = programs_.look_at_memory(reading_.needed) - held;
    is_explained =
        std::abs(held_change - change) < std::abs(change) / 2 || now - looked_at_ < 5 * kMillisecond;
  }
  if (!is_explained) {
    programs_.look(now, users_processes(), reading_.needed);
    looked_at_ = now;
    charged_at_look_ = reading_.charged;
    if (programs_.changed_at() == now) note_process_change();
    const Nanos unchanged = now - programs_.changed_at();
    due_at_ = now + (spec_.is_one_of_many ? staggered(std::min(unchanged / 2, 30 * kSecond), now)
                                          : std::clamp(unchanged / 16, kShortestPause, kSecond));
  }
  // A look that had to be made is not held against later ones.
  const Nanos cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - began;
  // A job of thousands of processes would otherwise go unseen for a minute at a time.
  const Nanos longest_pause = spec_.is_one_of_many ? kNever : std::max(50 * cost, kSecond);
  if (now >= affordable_at_)
    affordable_at_ = std::max(affordable_at_, now - pause_per_cost * burst) +
                     std::min(pause_per_cost * cost, longest_pause);
}

std::vector<pid_t> WithPrograms::users_processes() const {
  std::vector<pid_t> ours = proc::OwnHelper::all();
  ours.insert(ours.end(), spec_.excluded.begin(), spec_.excluded.end());
  const auto is_ours = [&](pid_t pid) { return std::find(ours.begin(), ours.end(), pid) != ours.end(); };
  std::vector<pid_t> pids = processes();
  pids.erase(std::remove_if(pids.begin(), pids.end(), is_ours), pids.end());
  return pids;
}

}  // namespace jobgauge
