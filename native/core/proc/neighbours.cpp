#include "core/proc/neighbours.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/os/error.hpp"
#include "core/os/pages.hpp"
#include "core/proc/path.hpp"
#include "core/proc/words.hpp"

namespace jobgauge::proc {
namespace {

Stat stat_of_launcher(int proc_root, pid_t pid) {
  const auto stat = read_stat(proc_root, pid);
  if (!stat) throw_errno("cannot read process " + std::to_string(pid), ESRCH);
  return *stat;
}

Bytes peak_without_files(const Status& status) { return status.peak_resident - status.mapped_files; }

bool is_of_our_user(int proc_root, pid_t pid) {
  struct stat folder {};
  return fstatat(proc_root, Path(pid, "").c_str(), &folder, 0) == 0 && folder.st_uid == geteuid();
}

}  // namespace

Neighbours::Neighbours(int proc_root, pid_t launcher, TaskSigns signs)
    : proc_root_(proc_root),
      launcher_pid_(launcher),
      launcher_(stat_of_launcher(proc_root, launcher)),
      signs_(std::move(signs)) {}

void Neighbours::meet(const std::vector<pid_t>& pids) {
  const bool is_first = kinds_.empty();
  const auto before = std::exchange(kinds_, {{launcher_pid_, Kind::kOurs}});
  std::vector<std::pair<pid_t, Stat>> newcomers;
  for (const pid_t pid : pids) {
    if (const auto known = before.find(pid); known != before.end()) {
      kinds_.insert(*known);
    } else if (const auto stat = read_stat(proc_root_, pid); stat && pid != launcher_pid_) {
      newcomers.emplace_back(pid, *stat);
    }
  }
  const auto has_left = [this](pid_t task) { return kinds_.count(task) == 0; };
  own_tasks_.erase(std::remove_if(own_tasks_.begin(), own_tasks_.end(), has_left), own_tasks_.end());

  // Parents come before their children.
  std::sort(newcomers.begin(), newcomers.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second.started_at, a.first) < std::pair(b.second.started_at, b.first);
  });
  for (const auto& [pid, stat] : newcomers) {
    const Kind kind = kind_of(pid, stat);
    if (kind != Kind::kNotYetKnown) kinds_[pid] = kind;
    if (kind == Kind::kOurTask) own_tasks_.push_back(pid);
    if (kind != Kind::kNeighbour) continue;
    auto process = Process::open(proc_root_, pid);
    if (!process) continue;
    Neighbour& added = neighbours_.emplace_back(Neighbour{std::move(*process)});
    if (!is_first) continue;
    added.cpu = stat.cpu_with_reaped();
    added.faults = stat.minor_faults_with_reaped();
    added.peak = peak_without_files(added.process.status());
  }
}

Neighbours::Kind Neighbours::kind_of(pid_t pid, const Stat& stat) const {
  const auto known = kinds_.find(stat.parent);
  const Kind parent = known == kinds_.end() ? Kind::kUnknown : known->second;
  if (parent == Kind::kOurs || parent == Kind::kOurTask) return Kind::kOurs;
  // A scheduler forks a task as root. It takes on its user later, and its environment at an exec.
  if (!is_of_our_user(proc_root_, pid)) return Kind::kNotYetKnown;
  const std::string environment = read_words(proc_root_, pid, "environ");
  if (has_word_starting(environment, signs_.ours)) return Kind::kOurTask;
  if (stat.started_at < launcher_.started_at || parent == Kind::kNeighbour ||
      stat.session == launcher_.session || has_word_starting(environment, signs_.any))
    return Kind::kNeighbour;
  return environment.empty() || stat.is_fork ? Kind::kNotYetKnown : Kind::kUnknown;
}

Neighbours::Memory Neighbours::read(bool with_totals) {
  Memory sum;
  size_t kept = 0;
  for (Neighbour& neighbour : neighbours_) {
    Process& process = neighbour.process;
    const bool present = (!with_totals || process.read_totals()) && process.read_memory();
    const Bytes shared = process.shared() + process.status().locked_files;
    const Bytes needed = present ? process.anonymous() + shared + process.status().in_kernel : 0;
    const bool is_alive = present && !process.stat().is_dying;
    if (!is_alive) largest_death_ = std::max(largest_death_, neighbour.needed);
    neighbour.needed = is_alive ? needed : 0;
    if (!present) continue;
    sum.needed += needed;
    sum.shared += shared;
    sum.largest_mapped_files = std::max(sum.largest_mapped_files, process.status().mapped_files);
    const auto rise = [](Bytes& known, Bytes latest) { return latest - std::exchange(known, latest); };
    const std::int64_t faults = rise(neighbour.faults, process.stat().minor_faults_with_reaped());
    const Bytes further_peak = rise(neighbour.peak, peak_without_files(process.status()));
    sum.largest_spike = std::max({sum.largest_spike, faults * page_size(), further_peak});
    faults_ += faults;
    cpu_ += rise(neighbour.cpu, process.stat().cpu_with_reaped());
    if (Neighbour& slot = neighbours_[kept++]; &slot != &neighbour) std::swap(slot, neighbour);
  }
  neighbours_.erase(neighbours_.begin() + static_cast<std::ptrdiff_t>(kept), neighbours_.end());
  return sum;
}

}  // namespace jobgauge::proc
