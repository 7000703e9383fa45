#pragma once

#include "core/cgroup/group.hpp"

namespace jobgauge::cgroup {

// The limit that `victim` is up against, and what fills it. `leftovers` is the memory that the
// target's leaves do not account for. The scene has no processes.
Scene blame(const Group& victim, const MemoryKinds& leftovers);

}  // namespace jobgauge::cgroup
