#include "core/proc/survey.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/proc/stat.hpp"

namespace jobgauge::proc {

bool Survey::update(Nanos now, Occasion occasion, const std::function<std::vector<pid_t>()>& list) {
  changed_at_ = std::min(changed_at_, now);
  const bool has_scanned = reread_files_.update(now, proc_root_);
  remapped_files_.update(now, proc_root_);
  const bool looks = is_due(now, occasion);
  if (looks) {
    cost_ = cost_of([&] { look(now, list()); });
    allowance_.spend(now, cost_);
    looked_at_ = now;
  }
  const bool has_news = mapped_files_.update(now, proc_root_) || has_scanned || looks;
  note_passing_files();
  return has_news;
}

void Survey::note_passing_files() {
  most_mapped_ = std::max(most_mapped_, unlocked_mapped_files());
  most_reread_ = std::max(most_reread_, reread_files());
  const Bytes passing = reread_files_.estimated_bytes();
  const Bytes remapped = remapped_files_.beyond(most_mapped_, reread_files_.maybe_mapped());
  if (passing + remapped > 0)
    with_passing_files_ = most_mapped_ + remapped + std::max(passing, most_reread_);
  else if (with_passing_files_)
    with_passing_files_ = 0;
}

void Survey::note_memory(Bytes needed, Bytes anonymous, Bytes shared) {
  taken_ += std::max<Bytes>(needed - needed_, 0);
  needed_ = needed;
  runtimes_.note_memory(anonymous, shared);
}

void Survey::note_mapped(pid_t pid, Bytes mapped_files) {
  if (!may_have_managed_memory_) return;
  if (const auto found = members_.find(pid); found != members_.end())
    found->second.managed.note_mapped(mapped_files);
}

std::optional<double> Survey::value(std::string_view name) const {
  if (name == "estimatedWorkingFileBytes") return with_passing_files_;
  if (name == "estimatedTouchedBytes" && with_passing_files_)
    return reread_files_.touched() + remapped_files_.touched();
  if (name == "readOnceBytes") return reread_files_.read_once();
  if (name == "dirtiedBytes") return reread_files_.dirtied();
  if (name == "remoteLaunchers") return sums_.remote_launchers;
  return runtimes_.value(name);
}

bool Survey::is_due(Nanos now, Occasion occasion) const {
  const Nanos pause = now - looked_at_;
  if (occasion == Occasion::kUrgent && pause >= 50 * cost_) return true;
  if (!allowance_.permits(now)) return false;
  const Nanos usual_pause = std::clamp((now - changed_at_) / 32, 40 * kMillisecond, 3 * kSecond);
  const auto has_moved = [](const auto& entry) { return entry.second.managed.has_moved(); };
  return occasion != Occasion::kRoutine || runtimes_.has_grown() || pause >= usual_pause ||
         (may_have_managed_memory_ && std::any_of(members_.begin(), members_.end(), has_moved));
}

// Whether there have been many faults since the last look that needed memory does not explain.
bool Survey::has_faulted_in_files(Nanos now, std::int64_t faults) const {
  const std::int64_t all = faults - faults_at_look_;
  const std::int64_t unexplained = all - taken_ / page_size();
  return looked_at_ != 0 &&
         unexplained > std::max({all / 4, (now - looked_at_) / (4 * kMillisecond), std::int64_t{64}});
}

// The counts of a process that has ended pass to its parent only when that waits for it. If they left the sum
// until then, they would come back as new reads.
Traffic Survey::keep_unreaped(const Members& gone) {
  Traffic sum;
  for (const auto& [pid, member] : gone) {
    const auto stat = read_stat(proc_root_, pid);
    if (stat && stat->is_dying && !stat->is_reaped()) sum += members_[pid].traffic = member.traffic;
  }
  return sum;
}

void Survey::look(Nanos now, const std::vector<pid_t>& pids) {
  const pid_t own_pid = getpid();
  sums_ = {};
  std::vector<MappedFiles::Mapper> mappers;
  RereadFiles::Look others;
  Bytes mapped = 0;
  may_have_managed_memory_ = ManagedMemory::host_has_driver();
  auto members_before = std::exchange(members_, {});
  runtimes_.begin_look();
  for (const pid_t pid : pids) {
    auto status = open_file(proc_root_, pid, "status").read(parse_status);
    if (!status) continue;
    if (pid == own_pid) {
      sums_.own_mapped_files = status->mapped_files;
      continue;
    }
    members_.insert(members_before.extract(pid));
    auto& [runtime, managed, traffic] = members_[pid];
    if (may_have_managed_memory_) {
      managed.look(proc_root_, pid, *status);
      status->mapped_files = managed.files();
      sums_.managed += managed.size();
      sums_.managed_on_host += managed.on_host();
    }
    others.pids.push_back(pid);
    mappers.push_back({pid, status->mapped_files, std::min(status->locked_files, status->mapped_files)});
    mapped += status->mapped_files;
    sums_.in_kernel += status->in_kernel;
    for (const char* name : {"srun", "salloc", "pbsdsh", "pbs_tmrsh"})
      sums_.remote_launchers += status->name == name ? 1 : 0;
    runtimes_.look_at(now, proc_root_, pid, *status, runtime);
    traffic = open_file(proc_root_, pid, "io").read(parse_traffic).value_or(traffic);
    others.traffic += traffic;
    const Stat stat = read_stat(proc_root_, pid).value_or(Stat{});
    others.system_time += stat.own.system;
    others.faults += stat.minor_faults;
  }
  others.traffic += keep_unreaped(members_before);
  runtimes_.end_look(needed_);
  others.may_be_mapping =
      remapped_files_.note(others.pids, mapped) || has_faulted_in_files(now, others.faults);
  faults_at_look_ = others.faults;
  taken_ = 0;
  mapped_files_.note(std::move(mappers));
  reread_files_.note(now, proc_root_, others);
  sums_.traffic = others.traffic;
  sums_.traffic.from_cache += reread_files_.read_asynchronously();
  if (reread_files_.has_just_begun()) note_change();
}

}  // namespace jobgauge::proc
