#pragma once

#include "core/cgroup/group.hpp"

namespace jobgauge::cgroup {

// Describes the limit that `victim` is up against, and what fills it. `remainder` is the memory that the
// target's leaves do not account for. The snapshot has no processes.
OomSnapshot oom_snapshot(const Group& victim, const MemoryKinds& remainder);

}  // namespace jobgauge::cgroup
