#include "core/cgroup/oom_snapshot.hpp"

#include <string>

namespace jobgauge::cgroup {
namespace {

const Group& root_of(const Group& group) { return group.parent != nullptr ? root_of(*group.parent) : group; }

// The root's name is its whole path.
std::string path_of(const Group& group) {
  return group.parent != nullptr ? path_of(*group.parent) + '/' + group.name() : group.name();
}

MemoryKinds kinds_beneath(const Group& group, const Group& victim) {
  if (&group == &victim) return group.kinds_at_peak();
  if (group.children.empty()) return group.kinds();
  MemoryKinds sum;
  for (const auto& child : group.children) sum += kinds_beneath(*child, victim);
  return sum;
}

}  // namespace

OomSnapshot oom_snapshot(const Group& victim, const MemoryKinds& remainder) {
  const ClosestLimit& closest = victim.closest_limit;
  const Group& top = closest.owner != nullptr ? *closest.owner : root_of(victim);
  OomSnapshot snapshot;
  snapshot.limit = closest.bytes;
  snapshot.kinds = kinds_beneath(top, victim);
  snapshot.rising = victim.rising_kind();
  if (top.parent == nullptr && &top != &victim) snapshot.kinds += remainder;
  if (closest.owner != nullptr || closest.levels_up > 0) snapshot.limit_folder = path_of(top);
  for (int level = 0; level < closest.levels_up; ++level) snapshot.limit_folder += "/..";
  return snapshot;
}

}  // namespace jobgauge::cgroup
