#include "core/cgroup/hierarchy.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "core/os/error.hpp"
#include "core/os/folder.hpp"

namespace jobgauge::cgroup {
namespace {

constexpr Nanos kRefreshPeriod = 50 * kMillisecond;
// Folders are listed this often even if their number has not changed: v2 can switch on a controller later.
constexpr Nanos kListPeriod = kSecond;
// Smaller movements are noise: usage is counted in steps of 256 KiB per CPU.
constexpr Bytes kNotable = kMiB;
constexpr Bytes kNearLimit = 32 * kMiB;

}  // namespace

Hierarchy::Hierarchy(const std::string& folder, Version version)
    : version_(version), root_(Group::open(AT_FDCWD, folder.c_str(), version)) {
  if (!root_) throw_errno("cannot read the memory counters in " + folder);
  open_ancestors();
}

void Hierarchy::open_ancestors() {
  Descriptor folder = open_folder(root_->folder(), "..");
  while (CounterFile usage{folder.get(), file_names(version_).usage}) {
    ancestors_.push_back({Limit(folder.get(), version_), std::move(usage)});
    folder = open_folder(folder.get(), "..");
  }
}

bool Hierarchy::read(Nanos now, bool refresh_now) {
  if (!refresh_now && now - refreshed_at_ < kRefreshPeriod && tick()) return true;
  return refresh(now);
}

std::optional<std::int64_t> Hierarchy::oom_kills() const {
  // v2 counts a kill in every ancestor too. v1 counts it only in the victim's cgroup, until that is removed.
  if (version_ == Version::kV2 || !root_->oom_kills()) return root_->oom_kills();
  return local_oom_kills_;
}

// Returns false if only a refresh can give the right figure.
bool Hierarchy::tick() {
  const bool near_limit = root_->usage() > reclaims_at_ - kNearLimit;
  for (Group* leaf : leaves_) {
    if (!tick_leaf(*leaf, near_limit)) return false;
  }
  const Sum leaves = sum_leaves();
  if (!parents_.empty()) {
    if (!root_->read_usage() || remainder_moved(root_->usage() - leaves.usage)) return false;
  }
  needed_ = leaves.resident + leaves.swapped + remainder_needed_;
  return true;
}

// memory.stat costs several times what usage does, so it is read only when it can have changed.
bool Hierarchy::tick_leaf(Group& leaf, bool near_limit) {
  const Bytes before = leaf.usage();
  if (!leaf.read_usage()) return false;
  const bool moved = leaf.usage() != before;
  // At a limit, needed memory can take the place of cache without moving usage at all.
  const bool may_displace_cache = near_limit && leaf.usage() - leaf.resident() > kNotable;
  // Pages are charged before they show in memory.stat, so it is read once more after usage has stopped.
  const bool was_settling = std::exchange(leaf.settling, moved);
  if (!moved && !was_settling && !may_displace_cache) return true;

  if (leaf.subfolders_changed()) {
    listed_at_ = 0;
    return false;
  }
  // A kill frees memory, and Slurm removes the victim's cgroup, with its count, 12-20 ms later.
  if (before - leaf.usage() > kNotable) {
    const auto kills = leaf.oom_kills();
    note_oom_kills(leaf);
    if (leaf.oom_kills() != kills) return false;
  }
  return leaf.read_stat();
}

// The root and its leaves are read at slightly different times, so one odd difference proves nothing.
bool Hierarchy::remainder_moved(Bytes remainder_usage) {
  const bool differs = std::abs(remainder_usage - remainder_usage_) > kNotable;
  return std::exchange(remainder_suspect_, differs) && differs;
}

bool Hierarchy::refresh(Nanos now) {
  const bool thorough = now - listed_at_ >= kListPeriod;
  if (thorough) listed_at_ = now;
  leaves_.clear();
  parents_.clear();
  rescan(*root_, thorough);

  for (const auto* level : {&leaves_, &parents_}) {
    for (Group* group : *level) {
      const bool present = group->read_usage() && group->read_stat();
      if (!present && group == root_.get()) return false;
    }
  }
  const Sum before = sum_leaves();
  if (parents_.empty()) {
    remainder_needed_ = 0;
  } else {
    // Whatever the leaves gained while their parents were being read is not remainder.
    for (Group* leaf : leaves_) {
      const Bytes usage = leaf->usage();
      if (leaf->read_usage() && leaf->usage() != usage) leaf->read_stat();
    }
    const Sum after = sum_leaves();
    const auto beyond_leaves = [&](Bytes whole, Bytes Sum::*part) {
      return std::max<Bytes>(whole - std::max(before.*part, after.*part), 0);
    };
    remainder_usage_ = beyond_leaves(root_->usage(), &Sum::usage);
    // Usage is never stale, so it bounds what a stale parent can add.
    remainder_needed_ = std::min(beyond_leaves(root_->resident(), &Sum::resident), remainder_usage_) +
                        beyond_leaves(root_->swapped(), &Sum::swapped);
  }
  needed_ = before.resident + before.swapped + remainder_needed_;
  remainder_suspect_ = false;

  // Kills come before limits, because the headroom that matters is the one before the victim died.
  for (const auto* level : {&leaves_, &parents_}) {
    for (Group* group : *level) note_oom_kills(*group);
  }
  leaf_oom_limit_ = kUnlimited;
  read_limits();
  refreshed_at_ = now;
  return true;
}

void Hierarchy::rescan(Group& group, bool thorough) {
  Group::Children& children = group.children;
  const auto removed = std::remove_if(children.begin(), children.end(),
                                      [](const auto& child) { return !child->read_usage(); });
  const bool lost_some = removed != children.end();
  children.erase(removed, children.end());

  if (group.subfolders_changed() || lost_some || thorough) {
    for_each_subfolder(group.folder(), ".", [&](const char* name) {
      const auto is_known = [&](const auto& child) { return child->name() == name; };
      if (std::any_of(children.begin(), children.end(), is_known)) return;
      auto child = group_count_ < kMaxGroups ? Group::open(group.folder(), name, version_) : nullptr;
      if (child) {
        children.push_back(std::move(child));
        ++group_count_;
      } else if (group_count_ >= kMaxGroups || (errno != ENOENT && errno != ENODEV)) {
        truncated_ = true;
      }
    });
  }
  for (const auto& child : children) rescan(*child, thorough);
  (children.empty() ? leaves_ : parents_).push_back(&group);
  if (&group == root_.get()) group_count_ = leaves_.size() + parents_.size();
}

void Hierarchy::read_limits() {
  limit_ = root_->stat().inherited_limit;
  Closest closest{limit_ - root_->usage(), limit_};
  for (Ancestor& ancestor : ancestors_) {
    ancestor.limit.read();
    if (!ancestor.limit.applies()) continue;
    limit_ = std::min(limit_, ancestor.limit.bytes());
    const Bytes headroom = ancestor.limit.headroom(ancestor.usage.read_number().value_or(0));
    if (headroom < closest.headroom) closest = {headroom, ancestor.limit.bytes()};
  }
  reclaims_at_ = kUnlimited;
  read_limits_below(*root_, closest);
  limit_ = std::min(limit_, root_->limit.bytes());
}

void Hierarchy::read_limits_below(Group& group, Closest closest) {
  group.limit.read();
  const Bytes headroom = group.limit.headroom(group.usage());
  if (group.limit.applies() && headroom < closest.headroom) closest = {headroom, group.limit.bytes()};
  group.closest_limit = closest.limit;
  if (closest.headroom < reclaims_at_ - root_->usage()) reclaims_at_ = root_->usage() + closest.headroom;
  for (const auto& child : group.children) read_limits_below(*child, closest);
}

void Hierarchy::note_oom_kills(Group& group) {
  const std::int64_t kills = group.read_oom_kills();
  if (kills <= 0) return;
  local_oom_kills_ += kills;
  // On v2 the parents go on to report the same kill, and know less about it than the leaf did.
  if (group.children.empty()) leaf_oom_limit_ = group.closest_limit;
  oom_limit_ = leaf_oom_limit_ != kUnlimited ? leaf_oom_limit_ : group.closest_limit;
}

Hierarchy::Sum Hierarchy::sum_leaves() const {
  Sum sum;
  for (const Group* leaf : leaves_) {
    sum.usage += leaf->usage();
    sum.resident += leaf->resident();
    sum.swapped += leaf->swapped();
  }
  return sum;
}

}  // namespace jobgauge::cgroup
