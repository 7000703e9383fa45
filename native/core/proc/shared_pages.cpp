#include "core/proc/shared_pages.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>

namespace jobgauge::proc {
namespace {

constexpr Bytes kNotable = 2 * kMiB;
constexpr Nanos kShortestPause = 20 * kMillisecond;
// The pause after a pass is this many times its CPU time, so passes take at most a fiftieth of a core.
constexpr Nanos kPausePerCost = 50;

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

Bytes SharedPages::needed(Nanos now, std::vector<Process>& members) {
  Sums sums = add_up(members);
  changed_since_pass_ +=
      std::abs(sums.shared - previous_.shared) + std::abs(sums.inherited - previous_.inherited);

  if (pass_ && pass_->finished()) {
    if (changed_since_pass_ <= kNotable + (sums.anonymous - sums.inherited + sums.largest_shared) / 50) {
      apply_pass(members);
      sums = add_up(members);
    }
    next_pass_at_ = now + std::max(kShortestPause, pass_->cpu_cost() * kPausePerCost);
    pass_.reset();
  }
  const bool may_share = sums.in_forks > kNotable || sums.shared - sums.largest_shared > kNotable;
  if (!pass_ && may_share && now >= next_pass_at_) start_pass(now, members);

  previous_ = sums;
  // Once regions are unmapped, the measured figure says nothing about those that come after them.
  measured_shared_ = std::min(measured_shared_, sums.shared);
  return sums.anonymous - sums.inherited + std::max(measured_shared_, sums.largest_shared);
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
    if (member.anonymous() + member.shared() > 0) pids.push_back(member.pid());
  }
  changed_since_pass_ = 0;
  try {
    pass_ = std::make_unique<RollupPass>(proc_root_, pids);
  } catch (const std::system_error&) {
    // The user is at their limit of threads or descriptors. The estimate stands until there is room.
    next_pass_at_ = now + kSecond;
  }
}

void SharedPages::apply_pass(std::vector<Process>& members) {
  std::vector<std::pair<Process*, Bytes>> forks;
  Bytes counted_twice = 0;
  Bytes counted_twice_in_forks = 0;
  Bytes shared = 0;
  for (const RollupPass::Entry& entry : pass_->entries()) {
    const auto member = std::find_if(members.begin(), members.end(),
                                     [&](const Process& process) { return process.pid() == entry.pid; });
    if (member == members.end()) continue;
    if (!entry.rollup) {
      // If a large process could not be read, the others' shares do not add up, and the pass is of no use.
      if (member->anonymous() + member->shared() > kNotable) return;
      continue;
    }
    shared += entry.rollup->shared;
    counted_twice += entry.rollup->anonymous_of_others;
    if (member->stat().is_fork) {
      forks.emplace_back(&*member, entry.rollup->anonymous_of_others);
      counted_twice_in_forks += entry.rollup->anonymous_of_others;
    }
  }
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
