#include "core/cgroup/hierarchy.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "core/cgroup/oom_snapshot.hpp"
#include "core/os/error.hpp"
#include "core/os/folder.hpp"
#include "core/os/pages.hpp"

namespace jobgauge::cgroup {
namespace {

// While no memory moves, a refresh can find only a new limit or an empty cgroup.
constexpr Nanos kIdleRefreshPeriod = 500 * kMillisecond;
// Even an idle cgroup can be given a limit, or on v2 a controller.
constexpr Nanos kFullRefreshPeriod = kSecond;
// An active leaf is asked this often whether it has become a parent.
constexpr Nanos kChildrenPeriod = 5 * kMillisecond;
// Smaller movements are noise: usage is counted in steps of 256 KiB per CPU.
constexpr Bytes kNotable = kMiB;
constexpr Bytes kNearLimit = 32 * kMiB;

std::unique_ptr<Group> open_root(const std::string& folder, Version version) {
  auto root = Group::open(AT_FDCWD, folder.c_str(), version);
  if (!root) throw_errno("cannot read the memory counters in " + folder);
  return root;
}

}  // namespace

Hierarchy::Hierarchy(const std::string& folder, Version version, Bytes stat_lag)
    : root_(open_root(folder, version)), limits_(*root_, version), version_(version), stat_lag_(stat_lag) {
  if (version == Version::kV1) kernel_file_ = ControlFile(root_->folder(), "memory.kmem.usage_in_bytes");
}

Bytes Hierarchy::host_stat_lag() { return 64 * page_size() * sysconf(_SC_NPROCESSORS_ONLN); }

bool Hierarchy::read(Nanos now, Depth depth) {
  const Nanos period = is_idle_since_refresh_ ? kIdleRefreshPeriod : refresh_period_;
  const bool is_due = depth == Depth::kExact || (depth == Depth::kTick && now - refreshed_at_ >= period);
  if (depth == Depth::kExact) extrapolation_.begin_segment();
  lost_kills_.note_reading(now);
  return (!is_due && tick(now)) || refresh(now);
}

bool Hierarchy::is_at_rest() {
  if (activity_ == Activity::kMoving) return false;
  const auto usage = root_->peek_usage();
  if (activity_ == Activity::kIdle) return usage && std::abs(*usage - usage_at_last_reading_) <= kNotable / 2;
  return !limits_.may_have_been_hit() && usage == usage_at_last_reading_;
}

std::optional<std::int64_t> Hierarchy::oom_kills() const {
  // v2 counts a kill in every ancestor too. v1 counts it only in the victim's cgroup, until that is removed.
  if (version_ == Version::kV2 || !root_->oom_kills()) return root_->oom_kills();
  return reported_kills_;
}

OomSnapshot Hierarchy::snapshot_now() const {
  const auto smaller = [](const Group* a, const Group* b) { return a->resident() < b->resident(); };
  return oom_snapshot(**std::max_element(leaves_.begin(), leaves_.end(), smaller), remainder_.kinds());
}

// Returns false if only a refresh can give the right figure.
bool Hierarchy::tick(Nanos now) {
  if (!root_->read_usage()) return false;
  if (activity_ == Activity::kIdle && root_->usage() == usage_at_last_reading_) return true;
  if (root_->usage() < usage_at_last_reading_ - kNotable / 2) extrapolation_.note_fall(root_->usage());
  if (follow_root_alone(now)) return true;
  const bool looks_for_children = now - looked_for_children_at_ >= kChildrenPeriod;
  if (!parents_.empty() && !read_leaves_usage()) return false;
  if (looks_for_children) looked_for_children_at_ = now;
  const bool extrapolates = !is_near_limit() && extrapolation_.is_allowed(now, sum_needed());
  if (!extrapolates) extrapolation_.note_measured(now);

  for (Group* leaf : leaves_) {
    if (!may_have_changed(*leaf)) continue;
    if (looks_for_children && leaf->subfolders_changed()) {
      // That call has used up the change, so only a full refresh would list the new children.
      fully_refreshed_at_ = 0;
      return false;
    }
    // A kill frees memory, and Slurm removes the victim's cgroup, with its count, 12-20 ms later.
    if (leaf->has_fallen_by(kNotable) && note_oom_kills(*leaf)) return false;
    const bool can_wait = leaf->is_moving_slightly() || (extrapolates && leaf->is_following_usage());
    if (can_wait && !may_displace_cache(*leaf)) continue;
    if (!leaf->read_stat()) return false;
  }
  set_figures(LeafSum::of(leaves_));
  return true;
}

// While a change is trusted, it does not matter which leaf it is in. Returns false if the leaves must be
// read.
bool Hierarchy::follow_root_alone(Nanos now) {
  const Bytes change = root_->usage() - usage_at_last_reading_;
  // An OOM kill is counted before its fall begins, so the leaves are asked about it then.
  const bool is_falling_on = std::exchange(is_falling_, change < -kNotable) && is_falling_ &&
                             now - looked_for_children_at_ < kChildrenPeriod && needed_ + change > 0;
  if ((change <= 0 && !is_falling_on) || is_near_limit() || !extrapolation_.is_trusted_change(now) ||
      !extrapolation_.is_allowed(now, needed_ + change))
    return false;
  needed_ += change;
  usage_at_last_reading_ = root_->usage();
  activity_ = Activity::kMoving;
  return true;
}

// An idle leaf is left alone for as long as the active ones explain the root's usage.
// Returns false if a leaf has gone, or if not even all of them explain it.
bool Hierarchy::read_leaves_usage() {
  const auto read_where = [this](auto wanted) {
    return std::all_of(leaves_.begin(), leaves_.end(),
                       [&](Group* leaf) { return !wanted(*leaf) || leaf->read_usage(); });
  };
  const auto unexplained = [this] {
    Bytes explained = remainder_.usage;
    for (const Group* leaf : leaves_) explained += leaf->usage();
    return std::abs(root_->usage() - explained);
  };

  if (!read_where([this](const Group& leaf) { return may_have_changed(leaf); })) return false;
  // A leaf that is moving has moved on since the root was read, and by much in a steep fall.
  const auto is_moving = [](const Group* leaf) { return leaf->is_following_usage(); };
  const Bytes in_fall = (usage_at_last_reading_ - root_->usage()) / 4;
  const Bytes noise =
      std::any_of(leaves_.begin(), leaves_.end(), is_moving) ? std::max(kNotable, in_fall) : kNotable / 2;
  if (unexplained() > noise && !read_where([this](const Group& leaf) { return !may_have_changed(leaf); }))
    return false;
  // One odd difference proves nothing either.
  const bool differs = unexplained() > std::max(noise, kNotable);
  return !std::exchange(is_remainder_suspect_, differs) || !differs;
}

Bytes Hierarchy::sum_needed() const {
  Bytes needed = remainder_.needed + stuck_stat_.hidden();
  for (const Group* leaf : leaves_) needed += leaf->resident() + leaf->swapped();
  return needed;
}

// memory.stat costs several times what usage does, so it is read only when this is true.
bool Hierarchy::may_have_changed(const Group& group) const {
  return group.is_active() || may_displace_cache(group);
}

// At a limit, needed memory can take the place of cache without moving usage at all.
bool Hierarchy::may_displace_cache(const Group& group) const {
  return is_near_limit() && group.usage() - group.resident() > kNotable;
}

bool Hierarchy::is_near_limit() const { return root_->usage() > limits_.reclaims_at() - kNearLimit; }

StuckStat::Totals Hierarchy::totals(const LeafSum& leaves) const {
  const Bytes cache = leaves.cache + remainder_.cache;
  return {leaves.shared + remainder_.needed, cache,
          root_->usage() - leaves.resident - remainder_.needed - cache};
}

void Hierarchy::set_figures(const LeafSum& leaves) {
  if (!is_remainder_suspect_) stuck_stat_.note_tick(totals(leaves));
  MemoryKinds remainder = remainder_.kinds();
  remainder.shared += stuck_stat_.hidden();
  const Bytes unreported = std::min(leaves.unreported, stat_lag_);
  needed_ = leaves.resident + leaves.swapped + remainder_.needed + stuck_stat_.hidden() + unreported;
  lazy_ = leaves.lazy;
  usage_at_last_reading_ = root_->usage();
  activity_ = is_near_limit() ? Activity::kIdleNearLimit : Activity::kIdle;
  if (leaves.is_any_active || is_remainder_suspect_) activity_ = Activity::kMoving;
  is_idle_since_refresh_ &= activity_ == Activity::kIdle;
  parts_ = {leaves.heap + remainder.heap, leaves.shared + remainder.shared, leaves.cache + remainder_.cache};
  extrapolation_.note_figures(needed_, parts_.cache + lazy_);
}

// Returns false if the root has been removed.
bool Hierarchy::refresh(Nanos now) {
  const bool is_full_refresh = now - fully_refreshed_at_ >= kFullRefreshPeriod;
  if (is_full_refresh) extrapolation_.begin_period();
  extrapolation_.note_measured(now);
  read_usage_beneath_root();
  limits_.forget_groups();
  leaves_.clear();
  parents_.clear();
  rescan(*root_, is_full_refresh);
  group_count_ = leaves_.size() + parents_.size();

  for (const auto* level : {&leaves_, &parents_}) {
    for (Group* group : *level) {
      const bool is_root = group == root_.get();
      if (is_root && !group->read_usage()) return false;
      if (!is_full_refresh && !is_root && !may_have_changed(*group)) continue;
      if (!group->read_stat()) {
        if (is_root) return false;
        // It has been removed since its usage was read, and its last stat may be far too old for that usage.
        if (!group->read_usage()) return refresh(now);
      }
      // Kills come before limits, because the headroom that matters is the one before the victim died.
      note_oom_kills(*group);
      group->limit.read();
    }
  }
  const LeafSum leaves = LeafSum::of(leaves_);
  update_remainder(leaves);
  stuck_stat_.note_refresh(now, totals(leaves));
  limits_.update(*root_, is_full_refresh);
  is_idle_since_refresh_ = true;
  set_figures(leaves);
  // For a kill from before the first reading, the limit that there is now is the best guess.
  if (refreshed_at_ == 0 && reported_kills_ > 0) snapshot_at_kill_.limit = limits_.lowest();
  if (version_ == Version::kV1 && !parents_.empty()) lost_kills_.settle(now, *root_, reported_kills_);
  refreshed_at_ = now;
  if (is_full_refresh) fully_refreshed_at_ = now;
  return true;
}

// On v2 the kills in a removed cgroup live on in its parents' counts, which are read while it is still known.
void Hierarchy::read_usage_beneath_root() {
  bool is_any_removed = false;
  for (const auto* level : {&leaves_, &parents_}) {
    for (Group* group : *level) is_any_removed |= group != root_.get() && !group->read_usage();
  }
  if (!is_any_removed) return;
  for (Group* parent : parents_) note_oom_kills(*parent);
  if (version_ == Version::kV1) note_lost_kill();
}

void Hierarchy::note_lost_kill() {
  for (Group* leaf : leaves_) note_oom_kills(*leaf);
  Group* victim = largest_removed_leaf();
  if (victim == nullptr || !lost_kills_.had_one(*victim, *root_, reported_kills_)) return;
  ++reported_kills_;
  note_victim(*victim);
}

// Drops the removed cgroups beneath `group`, and opens the new ones. Each that is left is then added to
// `leaves_` or `parents_`, and so is `group`.
void Hierarchy::rescan(Group& group, bool is_full_refresh) {
  Group::Children& children = group.children;
  const auto removed =
      std::remove_if(children.begin(), children.end(), [](const auto& child) { return child->is_removed(); });
  const bool lost_some = removed != children.end();
  children.erase(removed, children.end());

  if (group.subfolders_changed() || lost_some || is_full_refresh) {
    for_each_subfolder(group.folder(), ".", [&](const char* name) {
      const auto is_known = [&](const auto& child) { return child->name() == name; };
      if (std::any_of(children.begin(), children.end(), is_known)) return;
      auto child = group_count_ < kMaxGroups ? Group::open(group.folder(), name, version_) : nullptr;
      if (child) {
        child->read_usage();
        child->parent = &group;
        child->closest_limit = group.closest_limit;
        children.push_back(std::move(child));
        ++group_count_;
      } else if (group_count_ >= kMaxGroups || (errno != ENOENT && errno != ENODEV)) {
        truncated_ = true;
      }
    });
  }
  for (const auto& child : children) rescan(*child, is_full_refresh);
  (children.empty() ? leaves_ : parents_).push_back(&group);
}

// `before` is the sum of the leaves from before their parents were read.
void Hierarchy::update_remainder(const LeafSum& before) {
  is_remainder_suspect_ = false;
  if (parents_.empty()) {
    remainder_ = {};
    return;
  }
  for (Group* leaf : leaves_) {
    if (leaf->read_usage() && may_have_changed(*leaf)) {
      if (leaf->has_fallen_by(kNotable)) note_oom_kills(*leaf);
      leaf->read_stat();
    }
  }
  remainder_ = Remainder::of(*root_, read_kernel(), before, LeafSum::of(leaves_));
}

// Returns whether `group` has had new kills.
bool Hierarchy::note_oom_kills(Group& group) {
  const std::int64_t kills = group.read_oom_kills();
  if (kills <= 0) return false;
  reported_kills_ += kills;
  Group* victim = &group;
  // On v2 a parent counts the kills beneath it too, and knows less about them. The leaves are asked again,
  // because the kill may have come since they were read.
  if (version_ == Version::kV2 && !group.children.empty()) {
    const auto has_had_kill = [this](Group* leaf) { return note_oom_kills(*leaf); };
    if (std::count_if(leaves_.begin(), leaves_.end(), has_had_kill) > 0) return true;
    if (Group* removed = largest_removed_leaf()) victim = removed;
  }
  note_victim(*victim);
  return true;
}

Group* Hierarchy::largest_removed_leaf() const {
  Group* largest = nullptr;
  for (Group* leaf : leaves_) {
    if (!leaf->peek_usage() && (largest == nullptr || leaf->resident() > largest->resident())) largest = leaf;
  }
  return largest;
}

void Hierarchy::note_victim(Group& victim) {
  bool has_new_limit = false;
  for (Group* group = &victim; group != nullptr; group = group->parent) {
    // A step can be given its limit, and be killed at it, between two refreshes.
    has_new_limit |= group->limit.read();
    // The same kill must not be news in a parent later.
    if (version_ == Version::kV2 && group != &victim) group->read_oom_kills();
  }
  if (has_new_limit) limits_.update(*root_, false);
  snapshot_at_kill_ = oom_snapshot(victim, remainder_.kinds());
}

}  // namespace jobgauge::cgroup
