#include "core/proc/shared_pages.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/proc/address_space.hpp"

namespace jobgauge::proc {
namespace {

constexpr Bytes kNotable = 2 * kMiB;

}  // namespace

void SharedPages::join(Process& child, const Process* parent) {
  if (parent != nullptr && child.stat().is_fork) {
    child.inherited = std::min(child.anonymous(), parent->anonymous());
  }
  changed_since_pass_ += child.inherited;
}

void SharedPages::hand_down(pid_t parent, Bytes held, std::vector<Process>& members) {
  const auto fork = std::find_if(members.begin(), members.end(), [parent](const Process& member) {
    return member.stat().parent == parent && member.inherited > 0;
  });
  if (fork != members.end()) fork->inherited = std::max<Bytes>(fork->inherited - held, 0);
}

MemoryParts SharedPages::parts(Nanos now, std::vector<Process>& members) {
  Sums sums = add_up(members);
  changed_since_pass_ +=
      std::abs(sums.shared - previous_.shared) + std::abs(sums.inherited - previous_.inherited);

  const auto entries = pass_.take(now);
  if (entries &&
      changed_since_pass_ <= kNotable + (sums.anonymous - sums.inherited + sums.largest_shared) / 50) {
    apply_pass(*entries, members);
    sums = add_up(members);
  }
  const bool may_share = sums.in_forks > kNotable || sums.shared - sums.largest_shared > kNotable;
  if (may_share && pass_.may_start(now)) start_pass(now, members);

  previous_ = sums;
  // Once regions are unmapped, the measured figure says nothing about those that come after them.
  measured_shared_ = std::min(measured_shared_, sums.shared);
  return {sums.anonymous - sums.inherited, std::max(measured_shared_, sums.largest_shared)};
}

SharedPages::Sums SharedPages::add_up(const std::vector<Process>& members) {
  Sums sums;
  for (const Process& member : members) {
    sums.anonymous += member.anonymous();
    sums.inherited += member.inherited;
    sums.shared += member.shared();
    sums.largest_shared = std::max(sums.largest_shared, member.shared());
    if (member.stat().is_fork && members.size() > 1) sums.in_forks += member.anonymous();
  }
  return sums;
}

void SharedPages::start_pass(Nanos now, const std::vector<Process>& members) {
  std::vector<pid_t> pids;
  for (const Process& member : members) {
    if (member.stat().is_fork && share_address_space(member.pid(), member.stat().parent)) continue;
    if (member.anonymous() + member.shared() > 0) pids.push_back(member.memory_id());
  }
  changed_since_pass_ = 0;
  pass_.start(now, proc_root_, pids);
}

void SharedPages::apply_pass(const std::vector<RollupEntry>& entries, std::vector<Process>& members) {
  bool is_whole = true;
  std::vector<std::pair<Process*, Bytes>> forks;
  Bytes counted_twice = 0;
  Bytes counted_twice_in_forks = 0;
  Bytes shared = 0;
  for (const RollupEntry& entry : entries) {
    const auto member = std::find_if(members.begin(), members.end(), [&](const Process& process) {
      return process.memory_id() == entry.pid;
    });
    if (member == members.end()) continue;
    if (!entry.rollup) {
      // If a large process could not be read, the others' shares do not add up.
      is_whole &= member->anonymous() + member->shared() <= kNotable;
      if (entry.hidden > 0)
        member->inherited = std::min(member->inherited, member->anonymous() - member->faulted_in());
      continue;
    }
    shared += entry.rollup->shared;
    counted_twice += entry.rollup->anonymous_of_others;
    if (member->stat().is_fork) {
      forks.emplace_back(&*member, entry.rollup->anonymous_of_others);
      counted_twice_in_forks += entry.rollup->anonymous_of_others;
    }
  }
  if (!is_whole) return;
  measured_shared_ = shared;
  // The whole excess is taken from the forks, so that the figure stays right when they exit.
  const double scale = counted_twice_in_forks > 0
                           ? static_cast<double>(counted_twice) / static_cast<double>(counted_twice_in_forks)
                           : 0;
  for (const auto& [fork, of_others] : forks) {
    fork->inherited = std::min(static_cast<Bytes>(static_cast<double>(of_others) * scale), fork->anonymous());
  }
}

}  // namespace jobgauge::proc
