#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/cgroup/effective_limits.hpp"
#include "core/cgroup/extrapolation.hpp"
#include "core/cgroup/group.hpp"
#include "core/cgroup/lost_kills.hpp"
#include "core/cgroup/remainder.hpp"
#include "core/cgroup/stuck_stat.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::cgroup {

// The memory of a cgroup, which is called the root here, and of everything beneath it.
//
// A parent's memory.stat can stick for 2 s when it is polled, while a leaf's is always right. So needed
// memory is the sum of the leaves plus a `Remainder`. There are three kinds of reading:
//
// - A tick reads usage, and the memory.stat of the leaves whose usage has moved.
// - A refresh finds new and removed cgroups and reads each level that has changed, deepest first, which
//   gives the remainder and the limits. It happens in each refresh period while memory moves, at each mark,
//   and whenever usage shows that the remainder has moved.
// - A full refresh also reads what seems not to have changed. It happens about once a second.
class Hierarchy {
 public:
  // Cgroups beyond this many are not followed, and count only towards the remainder.
  static constexpr size_t kMaxGroups = 2048;

  // Throws std::system_error unless `folder` is a cgroup with the memory controller.
  Hierarchy(const std::string& folder, Version version, Bytes stat_lag = host_stat_lag());

  // The kernel brings memory.stat up to date only once 64 pages for each CPU have changed, or after 2 s. A
  // rise in usage that it does not show yet counts as needed, up to this much.
  static Bytes host_stat_lag();

  void set_refresh_period(Nanos period) { refresh_period_ = period; }

  // Returns false once the cgroup has been removed.
  bool read(Nanos now, Depth depth);

  // Whether the cgroup is at rest, which means that a reading would give the same memory as the last one did.
  // This reads one file, or two near a limit, and changes no figure.
  bool is_at_rest();

  [[nodiscard]] const Group& root() const { return *root_; }
  [[nodiscard]] int folder() const { return root_->folder(); }
  [[nodiscard]] Nanos refreshed_at() const { return refreshed_at_; }
  [[nodiscard]] Bytes needed() const { return needed_; }
  // The part of `needed` that memory.stat shows to have been given back lazily.
  [[nodiscard]] Bytes lazy() const { return lazy_; }
  [[nodiscard]] const MemoryParts& parts() const { return parts_; }
  [[nodiscard]] Bytes usage() const { return root_->usage(); }
  // Reads the part of usage that is the kernel's on v1. On v2 it gives zero, because memory.stat has that.
  [[nodiscard]] Bytes read_kernel() const { return kernel_file_.read_number().value_or(0); }
  [[nodiscard]] Bytes limit() const { return limits_.lowest(); }
  [[nodiscard]] Bytes working_limit() const { return limits_.lowest_working(); }
  [[nodiscard]] Bytes reclaims_at() const { return limits_.reclaims_at(); }
  [[nodiscard]] const OomSnapshot& snapshot_at_kill() const { return snapshot_at_kill_; }
  // The snapshot that a kill in the largest leaf would give.
  [[nodiscard]] OomSnapshot snapshot_now() const;
  [[nodiscard]] std::optional<std::int64_t> oom_kills() const;
  void forget_recent_peak() { extrapolation_.begin_segment(); }
  // Whether any cgroup has ever gone unfollowed, beyond `kMaxGroups` or because it could not be opened.
  [[nodiscard]] bool truncated() const { return truncated_; }

 private:
  enum class Activity {
    kMoving,
    kIdle,
    // Usage stands still here too, but it would do so while needed memory displaced cache.
    kIdleNearLimit,
  };

  bool tick(Nanos now);
  bool follow_root_alone(Nanos now);
  bool read_leaves_usage();
  [[nodiscard]] Bytes sum_needed() const;
  [[nodiscard]] bool may_have_changed(const Group& group) const;
  [[nodiscard]] bool may_displace_cache(const Group& group) const;
  [[nodiscard]] bool is_near_limit() const;
  [[nodiscard]] StuckStat::Totals totals(const LeafSum& leaves) const;
  void set_figures(const LeafSum& leaves);

  bool refresh(Nanos now);
  void read_usage_beneath_root();
  void rescan(Group& group, bool is_full_refresh);
  void update_remainder(const LeafSum& before);
  bool note_oom_kills(Group& group);
  void note_lost_kill();
  [[nodiscard]] Group* largest_removed_leaf() const;
  void note_victim(Group& victim);

  // The members that `is_at_rest` uses come first, because each cache miss counts there.
  Activity activity_ = Activity::kMoving;
  Bytes usage_at_last_reading_ = 0;
  std::unique_ptr<Group> root_;
  ControlFile kernel_file_;
  EffectiveLimits limits_;

  Version version_;
  Bytes stat_lag_;
  bool truncated_ = false;
  std::vector<Group*> leaves_;
  // Children come before their parents.
  std::vector<Group*> parents_;
  size_t group_count_ = 1;

  Nanos refresh_period_ = 50 * kMillisecond;
  Nanos refreshed_at_ = 0;
  // True if no memory has moved since `refreshed_at_`. Refreshes then slow to 500 ms.
  bool is_idle_since_refresh_ = false;
  // Whether usage had fallen by much at the latest tick.
  bool is_falling_ = false;
  Nanos fully_refreshed_at_ = 0;
  Nanos looked_for_children_at_ = 0;
  Extrapolation extrapolation_;

  Bytes needed_ = 0;
  Bytes lazy_ = 0;
  MemoryParts parts_;
  Remainder remainder_;
  StuckStat stuck_stat_;
  // True if the leaves and the remainder did not add up to the root's usage on the latest tick.
  bool is_remainder_suspect_ = false;

  // The sum of the kills that each group has reported. It is exact only on v1.
  std::int64_t reported_kills_ = 0;
  LostKills lost_kills_;
  OomSnapshot snapshot_at_kill_;
};

}  // namespace jobgauge::cgroup
