#include "core/proc/workers.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

namespace jobgauge::proc {
namespace {

void keep_highest(std::vector<Bytes>& sizes, size_t count) {
  std::sort(sizes.begin(), sizes.end(), std::greater());
  sizes.resize(std::min(sizes.size(), count));
}

std::vector<ThreadBursts::Counts> counts_of_threads(Process& process) {
  std::vector<ThreadBursts::Counts> counts;
  for (const auto& [id, stat] : process.threads())
    counts.push_back({id, stat.minor_faults, stat.own.user + stat.own.system, stat.state == 'R'});
  return counts;
}

}  // namespace

Workers::Member look_at_worker(Process& process, const Account* program, ThreadBursts& bursts) {
  const Status& status = process.status();
  const Bytes heap = process.anonymous();
  if (bursts.is_due(heap)) bursts.look(heap, counts_of_threads(process));
  return {process.pid(),
          process.stat().parent,
          program,
          heap,
          process.own_heap(),
          status.peak_resident - status.mapped_files - status.shared,
          process.stat().is_fork ? heap : 0,
          bursts.shortfall(heap)};
}

// A target is read before its members, and an exiting process leaves it before its pages do. So what the
// members have lost is taken to be still in `needed`, until that has fallen too.
Bytes Workers::being_freed(const std::vector<Member>& members, Bytes needed) {
  Bytes held = 0;
  for (const Member& member : members) held += member.own_heap;
  const Bytes lost = std::max<Bytes>(std::exchange(held_, held) - held, 0);
  const Bytes unheld = std::max<Bytes>(needed - held, 0);
  being_freed_ =
      std::clamp<Bytes>(being_freed_ + unheld - std::exchange(unheld_, unheld), 0, being_freed_ + lost);
  return being_freed_;
}

void Workers::look(std::vector<Member> members, Bytes needed) {
  if (needed > 0) needed -= being_freed(members, needed);
  std::unordered_map<pid_t, Member*> by_pid;
  double all_busy = 0;
  for (Member& member : members) {
    by_pid[member.pid] = &member;
    all_busy += member.busy;
    if (member.shortfall_of_threads > 0) note(needed + member.shortfall_of_threads);
    if (const auto parent = by_pid.find(member.parent); parent != by_pid.end())
      member.inherited = std::min(member.inherited, parent->second->heap);
  }
  std::map<TeamKey, std::vector<const Member*>> running;
  for (auto each = members.rbegin(); each != members.rend(); ++each) {
    each->peak_heap = std::max(each->peak_heap, each->heap);
    if (each->program != nullptr) running[{each->parent, each->program}].push_back(&*each);
    if (const auto found = by_pid.find(each->parent); found != by_pid.end()) {
      Member& parent = *found->second;
      parent.heap += each->own_heap;
      parent.own_heap += each->own_heap;
      parent.busy += each->busy;
      parent.peak_heap = std::max(parent.peak_heap, each->peak_heap);
    }
  }

  for (auto team = teams_.begin(); team != teams_.end();) {
    const bool can_go_on = running.count(team->first) + by_pid.count(team->first.first) > 0;
    team = can_go_on ? std::next(team) : teams_.erase(team);
  }
  count_ = 0;
  for (const auto& [key, workers] : running) {
    double busy = 0;
    for (const Member* worker : workers) busy += worker->busy;
    // Helpers of one name, such as a tee for each output, wait for another process.
    if (all_busy - busy <= std::max(busy, 0.5)) count_ = std::max(count_, workers.size());
    if (workers.size() < 2 && teams_.count(key) == 0) continue;
    const Bytes shortfall = teams_[key].look(workers);
    if (workers.size() >= 2) note(needed + shortfall);
  }
}

std::optional<double> Workers::usual_count() const {
  Nanos total = 0;
  std::pair<Nanos, size_t> longest;
  for (const auto& [count, time] : time_by_count_) {
    total += time;
    if (count >= 2) longest = std::max(longest, {time, count});
  }
  if (longest.first == 0) return std::nullopt;
  return longest.first > total / 10 ? longest.second : 1;
}

Bytes Workers::Team::look(const std::vector<const Member*>& workers) {
  auto gone = std::exchange(running_, {});
  std::vector<Bytes> sizes;
  std::vector<Bytes> peaks;
  for (const Member* worker : workers) {
    sizes.push_back(worker->heap);
    const auto before = gone.extract(worker->pid);
    Seen& seen = running_[worker->pid] = before ? before.mapped() : Seen{worker->inherited};
    seen.peak = std::max(seen.peak, worker->peak_heap);
    peaks.push_back(seen.peak);
    most_growth_ = std::max(most_growth_, seen.peak - seen.inherited);
  }
  for (const auto& [pid, seen] : gone) of_gone_.push_back(seen.peak);
  most_at_once_ = std::max(most_at_once_, workers.size());
  keep_highest(of_gone_, most_at_once_);

  peaks.insert(peaks.end(), of_gone_.begin(), of_gone_.end());
  keep_highest(peaks, workers.size());
  keep_highest(sizes, workers.size());
  Bytes most = 0;
  for (size_t rank = 0; rank < sizes.size(); ++rank) most = std::max(most, peaks[rank] - sizes[rank]);
  return std::min(most, most_growth_);
}

}  // namespace jobgauge::proc
