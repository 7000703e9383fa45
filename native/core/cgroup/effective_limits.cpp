#include "core/cgroup/effective_limits.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace jobgauge::cgroup {

EffectiveLimits::EffectiveLimits(const Group& root, Version version) : version_(version) {
  for (std::string above = "../";; above += "../") {
    ControlFile usage(root.folder(), above + file_names(version).usage);
    if (!usage) return;
    ancestors_.push_back({Limit(root.folder(), version, above), std::move(usage)});
  }
}

void EffectiveLimits::forget_groups() {
  hits_.reset();
  first_to_reclaim_ = nullptr;
}

void EffectiveLimits::update(Group& root, bool rereads_ancestors) {
  update_from_group(root, update_from_ancestors(root, rereads_ancestors), root.usage());
  lowest_ = std::min(lowest_, root.limit.bytes());
  lowest_working_ = std::min(lowest_working_, root.limit.reclaims_at());
}

bool EffectiveLimits::may_have_been_hit() {
  if (first_to_reclaim_ == nullptr) return true;
  if (!hits_) hits_.emplace(first_to_reclaim_->folder(), version_, first_to_reclaim_->limit.bytes());
  return hits_->has_risen();
}

// Returns the closest limit above the target.
ClosestLimit EffectiveLimits::update_from_ancestors(const Group& root, bool rereads) {
  lowest_ = lowest_working_ = reclaims_at_ = root.stat().inherited_limit;
  ClosestLimit closest{lowest_ - root.usage(), lowest_};
  int levels_up = 0;
  for (Ancestor& ancestor : ancestors_) {
    ++levels_up;
    if (rereads) ancestor.limit.read();
    if (!ancestor.limit.applies()) continue;
    lowest_working_ = std::min(lowest_working_, ancestor.limit.reclaims_at());
    const Bytes usage = ancestor.usage.read_number().value_or(0);
    if (const Bytes room = ancestor.limit.room_to_reclaim(usage); room < reclaims_at_ - root.usage())
      reclaims_at_ = root.usage() + room;

    const Bytes bytes = ancestor.limit.bytes();
    if (bytes == kUnlimited) continue;
    lowest_ = std::min(lowest_, bytes);
    // v1's memory.stat gives the inherited limit without saying whose it is.
    const bool is_the_inherited = closest.levels_up == 0 && bytes == closest.bytes;
    if (bytes - usage < closest.headroom || is_the_inherited)
      closest = {bytes - usage, bytes, nullptr, levels_up};
  }
  return closest;
}

// `closest` is the closest limit above `group`. In a tie the deeper limit wins, as the kernel tries it first.
void EffectiveLimits::update_from_group(Group& group, ClosestLimit closest, Bytes root_usage) {
  const Bytes room = group.limit.room_to_reclaim(group.usage());
  if (group.limit.applies() && room <= reclaims_at_ - root_usage) {
    reclaims_at_ = root_usage + room;
    first_to_reclaim_ = &group;
  }
  const Bytes bytes = group.limit.bytes();
  if (bytes != kUnlimited && bytes - group.usage() <= closest.headroom)
    closest = {bytes - group.usage(), bytes, &group};
  group.closest_limit = closest;
  for (const auto& child : group.children) update_from_group(*child, closest, root_usage);
}

}  // namespace jobgauge::cgroup
