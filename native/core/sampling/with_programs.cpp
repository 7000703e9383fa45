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
constexpr Nanos kLongestPatience = 250 * kMillisecond;
constexpr Nanos kLongestPause = kSecond;

}  // namespace

WithPrograms::WithPrograms(std::unique_ptr<TargetReader> target, ProgramsSpec spec)
    : ReaderWrapper(std::move(target)),
      looks_(spec.target_count ? Allowance(500, kMillisecond) : Allowance(500, 30 * kMillisecond)),
      spec_(std::move(spec)),
      proc_root_(proc::root_at(spec_.proc_root)),
      programs_(proc_root_, spec_.launcher, is_one_of_many(), spec_.freezers) {
  if (!is_one_of_many()) turnover_.emplace(proc_root_);
}

bool WithPrograms::is_at_rest(Nanos now) {
  if (!ReaderWrapper::is_at_rest(now)) return false;
  check_for_change(now);
  if (!looks_.permits(now)) return true;
  // Memory may have come to rest while no look was permitted.
  if (is_one_of_many()) return !has_memory_moved();
  // After the longest pause, a look can as well wait for the next reading.
  return now < due_at_ || due_at_ == looked_at_ + kLongestPause;
}

bool WithPrograms::has_memory_moved() const {
  return std::abs(reading_.needed - needed_at_look_) > std::max(needed_at_look_ / 50, kMiB);
}

bool WithPrograms::read(Nanos now, Depth depth) {
  const bool present = read_inner(now, depth);
  read_at_ = now;
  // Programs that have long been the same are only doing again what has been seen, unless it is to a new
  // peak.
  const Nanos patience = std::min((now - programs_.changed_at()) / 128, kLongestPatience);
  const bool has_moved =
      has_memory_moved() && (reading_.needed > highest_at_look_ || now - memory_seen_at_ >= patience);
  // Usage also moves at an exec, and with the page tables for a mapped file.
  if (reading_.charged != charged_at_look_)
    due_at_ = std::min(due_at_, looked_at_ + std::max(kShortestPause, patience));
  if (now < due_at_) check_for_change(now);
  // The totals of a phase, and of the whole, depend on a look at its end.
  if ((depth == Depth::kExact || !present) && looks_at_marks_.permits(now)) {
    const Nanos cost = look(now, false);
    if (is_one_of_many()) looks_at_marks_.spend(now, cost);
  } else if (looks_.permits(now) && (has_moved || now >= due_at_)) {
    look(now, now < due_at_);
  }
  return present;
}

std::optional<double> WithPrograms::value(std::string_view name) const {
  if (const auto own = programs_.value(name)) return own;
  if (name == "hostBytes") return host_bytes_;
  const auto known = ReaderWrapper::value(name);
  if (is_one_of_many()) return known;
  const auto io = [&](Bytes counted, Bytes uncounted) -> std::optional<double> {
    if (!known && !programs_.has_io()) return std::nullopt;
    return known.value_or(counted) + static_cast<double>(uncounted);
  };
  if (name == "readBytes") return io(programs_.totals().read, programs_.uncounted().read);
  if (name == "writeBytes") return io(programs_.totals().written, programs_.uncounted().written);
  if (known) return known;
  if (name == "majorFaults") return programs_.totals().major_faults;
  if (name == "suspendedSeconds" && spec_.freezers) return to_seconds(programs_.waits().suspended());
  if (name == "cpuWaitSeconds") return to_seconds(programs_.waits().for_cpu());
  if (name == "queuedSeconds") return to_seconds(programs_.waits().queued());
  if (name == "hostCpus") return host_cpus_;
  if (name == "ioWaitSeconds") return to_seconds(programs_.waits().for_io());
  return std::nullopt;
}

std::optional<Work> WithPrograms::read_work() {
  auto work = ReaderWrapper::read_work();
  if (!work) return std::nullopt;
  // Only a spike is worth a look of its own.
  if (const auto watermark = read_watermark(); std::exchange(watermark_at_work_, watermark) != watermark)
    look(read_at_, false);
  const proc::Programs::Use& totals = programs_.totals();
  const proc::IoBytes& uncounted = programs_.uncounted();
  work->disk_traffic = programs_.has_io() ? totals.read + totals.written + uncounted.read + uncounted.written
                                          : work->host_disk_traffic;
  work->written_in_calls = totals.written_in_calls;
  work->cpu = totals.cpu;
  work->faults = totals.minor_faults;
  work->untold = programs_.untold();
  work->has_outsiders |= programs_.has_outsiders();
  return work;
}

// Makes a look due if a process has come or gone, or has mapped a file. On a warm node no counter of the
// cgroup shows such a file.
void WithPrograms::check_for_change(Nanos now) {
  if (!turnover_ || now - checked_at_ < kShortestPause / 2 || !member_checks_.permits(now)) return;
  checked_at_ = now;
  if (!has_changed_ && turnover_->has_moved())
    member_checks_.spend(now, cost_of([this] { has_changed_ = users_processes() != members_; }));
  if (!has_changed_ && file_checks_.permits(now))
    file_checks_.spend(now, cost_of([this] { has_changed_ = programs_.have_files_moved(); }));
  if (has_changed_) {
    due_at_ = now;
  } else {
    programs_.note_all_alive(now);
  }
}

// Returns what it has cost.
Nanos WithPrograms::look(Nanos now, bool is_for_memory) {
  const Nanos cost = cost_of([&] {
    const Bytes change = reading_.needed - std::exchange(needed_at_look_, reading_.needed);
    if (!is_for_memory || !look_at_memory(now, change)) look_at_all(now);
  });
  memory_seen_at_ = now;
  highest_at_look_ = std::max(highest_at_look_, reading_.needed);
  if (is_one_of_many())
    looks_.set_pause_per_cost(static_cast<int>(std::clamp<size_t>(200 * *spec_.target_count, 500, 20'000)));
  // A job of thousands of processes would otherwise go unseen for a minute at a time.
  looks_.spend(now, cost, is_one_of_many() ? kNever : std::max(50 * cost, kSecond));
  return cost;
}

// Returns false if the known processes do not show the change, which may then be that of a new one, or of one
// that is exiting.
bool WithPrograms::look_at_memory(Nanos now, Bytes change) {
  const Bytes held = programs_.held();
  const auto held_now = programs_.look_at_memory(reading_.needed);
  if (!held_now) return false;
  return std::abs(*held_now - held - change) < std::abs(change) / 2 || now - looked_at_ < 5 * kMillisecond;
}

void WithPrograms::look_at_all(Nanos now) {
  // Whatever has come or gone before the list is made needs no further check.
  if (turnover_) turnover_->has_moved();
  members_ = users_processes();
  has_changed_ = false;
  const size_t programs_before = programs_.count();
  programs_.disown([this](pid_t pid) { return disowns(pid); });
  programs_.look(now, members_, reading_.needed);
  looked_at_ = checked_at_ = now;
  charged_at_look_ = reading_.charged;
  // A script that only runs its small tools again gives the inner reader nothing to find.
  const Bytes read = programs_.totals().read_in_calls;
  const bool has_read_much = programs_.changed_at() == now && read - read_at_change_ >= 4 * kMiB;
  if (programs_.count() > programs_before || programs_.files_changed_at() == now || has_read_much) {
    note_process_change();
    read_at_change_ = read;
  }
  const Nanos unchanged = now - programs_.changed_at();
  due_at_ = now + (is_one_of_many() ? staggered(std::min(unchanged / 2, 30 * kSecond), now)
                                    : std::clamp(unchanged / 16, kShortestPause, kLongestPause));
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
