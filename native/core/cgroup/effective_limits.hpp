#pragma once

#include <optional>
#include <vector>

#include "core/cgroup/group.hpp"
#include "core/cgroup/limit_hits.hpp"

namespace jobgauge::cgroup {

// What the limits above, on and inside a target come to. The target is the root of a tree of groups.
class EffectiveLimits {
 public:
  // Opens the ancestors of `root`, as far up as they are visible.
  EffectiveLimits(const Group& root, Version version);

  // Call this before any group is destroyed, and `update` afterwards.
  void forget_groups();
  // Works from what the groups last read, and sets the `closest_limit` of each.
  void update(Group& root, bool rereads_ancestors);

  // The lowest hard limit on the target as a whole. Those inside it do not count.
  [[nodiscard]] Bytes lowest() const { return lowest_; }
  // The same with memory.high, above which a job is throttled and hardly moves.
  [[nodiscard]] Bytes lowest_working() const { return lowest_working_; }
  // The target's usage at which some cgroup, above or inside it, would start to reclaim.
  [[nodiscard]] Bytes reclaims_at() const { return reclaims_at_; }
  // Whether that cgroup has hit its limit since the last call. The answer is true when it cannot be known:
  // on the first call after an update, and for a cgroup above the target.
  bool may_have_been_hit();

 private:
  struct Ancestor {
    Limit limit;
    ControlFile usage;
  };

  ClosestLimit update_from_ancestors(const Group& root, bool rereads);
  void update_from_group(Group& group, ClosestLimit closest, Bytes root_usage);

  Bytes reclaims_at_ = kUnlimited;
  // The group whose limit gives `reclaims_at_`, or null if that limit is above the target.
  const Group* first_to_reclaim_ = nullptr;
  std::optional<LimitHits> hits_;
  Bytes lowest_ = kUnlimited;
  Bytes lowest_working_ = kUnlimited;
  Version version_;
  // The nearest ancestor comes first.
  std::vector<Ancestor> ancestors_;
};

}  // namespace jobgauge::cgroup
