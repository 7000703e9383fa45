#include "core/cgroup/hierarchy.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "core/cgroup/oom_snapshot.hpp"
#include "core/os/error.hpp"
#include "core/os/folder.hpp"

namespace jobgauge::cgroup {
namespace {

constexpr Nanos kRefreshPeriod = 50 * kMillisecond;
// While no memory moves, a refresh can find only a new limit or an empty cgroup.
constexpr Nanos kRestingRefreshPeriod = 500 * kMillisecond;
// An active leaf is asked this often whether it has become a parent.
constexpr Nanos kChildrenPeriod = 5 * kMillisecond;
// This often a refresh skips nothing: a resting cgroup can be given a limit, or on v2 a controller.
constexpr Nanos kThoroughPeriod = kSecond;
// For this long at most, usage alone may carry needed memory on. See `may_coast`.
constexpr Nanos kCoastPeriod = 5 * kMillisecond;
// Smaller movements are noise: usage is counted in steps of 256 KiB per CPU.
constexpr Bytes kNotable = kMiB;
constexpr Bytes kNearLimit = 32 * kMiB;

}  // namespace

Hierarchy::Hierarchy(const std::string& folder, Version version)
    : root_(Group::open(AT_FDCWD, folder.c_str(), version)), version_(version) {
  if (!root_) throw_errno("cannot read the memory counters in " + folder);
  open_ancestors();
}

void Hierarchy::open_ancestors() {
  for (std::string above = "../";; above += "../") {
    ControlFile usage(folder(), above + file_names(version_).usage);
    if (!usage) return;
    ancestors_.push_back({Limit(folder(), version_, above), std::move(usage)});
  }
}

bool Hierarchy::read(Nanos now, Depth depth) {
  const Nanos period = has_rested_ ? kRestingRefreshPeriod : kRefreshPeriod;
  const bool is_due = depth == Depth::kExact || (depth == Depth::kTick && now - refreshed_at_ >= period);
  // A mark begins a segment, which has a peak of its own.
  if (depth == Depth::kExact) highest_ = 0;
  return (!is_due && tick(now)) || refresh(now);
}

bool Hierarchy::is_full() const { return root_->usage() > reclaims_at_ - kNearLimit; }

bool Hierarchy::is_at_rest() {
  if (rest_ == Rest::kNone) return false;
  const auto usage = root_->peek_usage();
  if (rest_ == Rest::kFree) return usage && std::abs(*usage - usage_at_rest_) <= kNotable / 2;
  if (tightest_ == nullptr) return false;
  if (!limit_hits_) limit_hits_.emplace(tightest_->folder(), version_, tightest_->limit.bytes());
  return !limit_hits_->has_risen() && usage == usage_at_rest_;
}

std::optional<std::int64_t> Hierarchy::oom_kills() const {
  // v2 counts a kill in every ancestor too. v1 counts it only in the victim's cgroup, until that is removed.
  if (version_ == Version::kV2 || !root_->oom_kills()) return root_->oom_kills();
  return local_oom_kills_;
}

OomSnapshot Hierarchy::snapshot_now() const {
  const auto smaller = [](const Group* a, const Group* b) { return a->resident() < b->resident(); };
  return oom_snapshot(**std::max_element(leaves_.begin(), leaves_.end(), smaller), remainder_kinds());
}

// Returns false if only a refresh can give the right figure.
bool Hierarchy::tick(Nanos now) {
  if (!root_->read_usage()) return false;
  if (rest_ == Rest::kFree && root_->usage() == usage_at_rest_) return true;
  if (!parents_.empty() && !read_leaves_usage()) return false;
  const bool look_for_children = now - looked_for_children_at_ >= kChildrenPeriod;
  if (look_for_children) looked_for_children_at_ = now;
  const bool coasts = may_coast(now);
  if (!coasts) checked_at_ = now;

  for (Group* leaf : leaves_) {
    if (!may_have_changed(*leaf)) continue;
    if (look_for_children && leaf->subfolders_changed()) {
      thorough_at_ = 0;
      return false;
    }
    // A kill frees memory, and Slurm removes the victim's cgroup, with its count, 12-20 ms later.
    if (leaf->fall() > kNotable && note_oom_kills(*leaf)) return false;
    if ((leaf->drifting() || (coasts && leaf->is_following())) && !may_displace_cache(*leaf)) continue;
    if (!leaf->read_stat()) return false;
  }
  add_up(sum_leaves());
  return true;
}

// Memory that rises and falls is mostly below a level that it has just had, where no peak is at stake.
bool Hierarchy::may_coast(Nanos now) const {
  return now - checked_at_ < kCoastPeriod && !is_full() && sum_needed() < highest_;
}

Bytes Hierarchy::sum_needed() const {
  Bytes needed = remainder_needed_;
  for (const Group* leaf : leaves_) needed += leaf->resident() + leaf->swapped();
  return needed;
}

void Hierarchy::add_up(const Sum& leaves) {
  const MemoryKinds remainder = remainder_kinds();
  needed_ = leaves.resident + leaves.swapped + remainder_needed_;
  highest_ = std::max(highest_, needed_);
  usage_at_rest_ = root_->usage();
  rest_ = is_full() ? Rest::kAtLimit : Rest::kFree;
  if (leaves.is_active || remainder_suspect_) rest_ = Rest::kNone;
  has_rested_ &= rest_ == Rest::kFree;
  parts_ = {leaves.heap + remainder.heap, leaves.shared + remainder.shared, leaves.cache + remainder_cache_};
}

// A resting leaf is left alone for as long as the active ones explain the root's usage.
// Returns false if a leaf has gone, or if not even all of them explain it.
bool Hierarchy::read_leaves_usage() {
  const auto read_where = [this](auto wanted) {
    return std::all_of(leaves_.begin(), leaves_.end(),
                       [&](Group* leaf) { return !wanted(*leaf) || leaf->read_usage(); });
  };
  const auto unexplained = [this] {
    Bytes explained = remainder_usage_;
    for (const Group* leaf : leaves_) explained += leaf->usage();
    return std::abs(root_->usage() - explained);
  };

  if (!read_where([this](const Group& leaf) { return may_have_changed(leaf); })) return false;
  if (unexplained() > kNotable / 2 &&
      !read_where([this](const Group& leaf) { return !may_have_changed(leaf); })) {
    return false;
  }
  // The root and its leaves are read at slightly different times, so one odd difference proves nothing.
  const bool differs = unexplained() > kNotable;
  return !std::exchange(remainder_suspect_, differs) || !differs;
}

// memory.stat costs several times what usage does, so it is read only when this is true.
bool Hierarchy::may_have_changed(const Group& group) const {
  return group.active() || may_displace_cache(group);
}

// At a limit, needed memory can take the place of cache without moving usage at all.
bool Hierarchy::may_displace_cache(const Group& group) const {
  return is_full() && group.usage() - group.resident() > kNotable;
}

bool Hierarchy::refresh(Nanos now) {
  const bool thorough = now - thorough_at_ >= kThoroughPeriod;
  if (thorough) {
    thorough_at_ = now;
    highest_ = 0;
  }
  checked_at_ = now;
  // Its cgroup may be about to go, and limits may have changed.
  limit_hits_.reset();
  tightest_ = nullptr;
  leaves_.clear();
  parents_.clear();
  rescan(*root_, thorough);

  for (const auto* level : {&leaves_, &parents_}) {
    for (Group* group : *level) {
      const bool is_root = group == root_.get();
      if (is_root && !group->read_usage()) return false;
      if (!thorough && !is_root && !may_have_changed(*group)) continue;
      if (!group->read_stat() && is_root) return false;
      // Kills come before limits, because the headroom that matters is the one before the victim died.
      note_oom_kills(*group);
      group->limit.read();
    }
  }
  const Sum leaves = sum_leaves();
  update_remainder(leaves);
  leaf_had_kill_ = false;
  find_closest_limits(thorough);
  has_rested_ = true;
  add_up(leaves);
  // Of kills from before the first reading, nothing is known but the limit that there is now.
  if (refreshed_at_ == 0 && local_oom_kills_ > 0) snapshot_at_kill_.limit = limit_;
  refreshed_at_ = now;
  return true;
}

// `before` is the leaves as they were before their parents were read.
void Hierarchy::update_remainder(const Sum& before) {
  remainder_suspect_ = false;
  if (parents_.empty()) {
    remainder_needed_ = remainder_shared_ = remainder_cache_ = 0;
    return;
  }
  // Whatever the leaves gained in the meantime is not remainder.
  for (Group* leaf : leaves_) {
    if (leaf->read_usage() && may_have_changed(*leaf)) {
      if (leaf->fall() > kNotable) note_oom_kills(*leaf);
      leaf->read_stat();
    }
  }
  const Sum after = sum_leaves();
  const auto beyond_leaves = [&](Bytes whole, Bytes Sum::*part) {
    return std::max<Bytes>(whole - std::max(before.*part, after.*part), 0);
  };
  remainder_usage_ = beyond_leaves(root_->usage(), &Sum::usage);
  // Usage is never stale, so it bounds what a stale parent can add. Where the two disagree, it is the
  // heap that is doubted: files outlive a removed child, and its processes do not.
  remainder_shared_ = std::min(beyond_leaves(root_->stat().shared, &Sum::shared), remainder_usage_);
  remainder_cache_ =
      std::min(beyond_leaves(root_->stat().cache, &Sum::cache), remainder_usage_ - remainder_shared_);
  const Bytes room = remainder_usage_ - remainder_cache_;
  remainder_needed_ = std::min(beyond_leaves(root_->resident(), &Sum::resident), room) +
                      beyond_leaves(root_->swapped(), &Sum::swapped);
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
        child->read_usage();
        child->parent = &group;
        child->closest = group.closest;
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

void Hierarchy::find_closest_limits(bool reread_ancestors) {
  limit_ = root_->stat().inherited_limit;
  ClosestLimit closest{limit_ - root_->usage(), limit_};
  reclaims_at_ = limit_;
  int levels_up = 0;
  for (Ancestor& ancestor : ancestors_) {
    ++levels_up;
    if (reread_ancestors) ancestor.limit.read();
    if (!ancestor.limit.applies()) continue;
    limit_ = std::min(limit_, ancestor.limit.bytes());
    const Bytes usage = ancestor.usage.read_number().value_or(0);
    if (const Bytes room = ancestor.limit.room_to_reclaim(usage); room < reclaims_at_ - root_->usage())
      reclaims_at_ = root_->usage() + room;
    if (ancestor.limit.bytes() == kUnlimited) continue;
    const Bytes headroom = ancestor.limit.bytes() - usage;
    if (headroom < closest.headroom || (closest.levels_up == 0 && ancestor.limit.bytes() == closest.bytes))
      closest = {headroom, ancestor.limit.bytes(), nullptr, levels_up};
  }
  find_closest_below(*root_, closest);
  limit_ = std::min(limit_, root_->limit.bytes());
}

void Hierarchy::find_closest_below(Group& group, ClosestLimit closest) {
  const Bytes headroom = group.limit.bytes() - group.usage();
  if (group.limit.bytes() != kUnlimited && headroom <= closest.headroom)
    closest = {headroom, group.limit.bytes(), &group};
  group.closest = closest;
  const Bytes room = group.limit.room_to_reclaim(group.usage());
  if (group.limit.applies() && room <= reclaims_at_ - root_->usage()) {
    reclaims_at_ = root_->usage() + room;
    tightest_ = &group;
  }
  for (const auto& child : group.children) find_closest_below(*child, closest);
}

// Returns whether there are new ones.
bool Hierarchy::note_oom_kills(Group& group) {
  const std::int64_t kills = group.read_oom_kills();
  if (kills <= 0) return false;
  local_oom_kills_ += kills;
  // On v2 the parents go on to report the same kill, and know less about it than the leaf did.
  // It may have come since the leaves were asked.
  if (!group.children.empty() && !leaf_had_kill_) {
    for (Group* leaf : leaves_) note_oom_kills(*leaf);
  }
  if (group.children.empty() || !leaf_had_kill_) snapshot_at_kill_ = oom_snapshot(group, remainder_kinds());
  leaf_had_kill_ |= group.children.empty();
  return true;
}

MemoryKinds Hierarchy::remainder_kinds() const {
  return {std::max<Bytes>(remainder_needed_ - remainder_shared_, 0), remainder_shared_};
}

Hierarchy::Sum Hierarchy::sum_leaves() const {
  Sum sum;
  for (const Group* leaf : leaves_) {
    sum.usage += leaf->usage();
    sum.resident += leaf->resident();
    sum.heap += leaf->stat().heap;
    sum.shared += leaf->stat().shared;
    sum.cache += leaf->stat().cache;
    sum.swapped += leaf->swapped();
    sum.is_active |= leaf->active();
  }
  return sum;
}

}  // namespace jobgauge::cgroup
