#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "core/os/background.hpp"
#include "core/proc/memory.hpp"

namespace jobgauge::proc {

struct RollupEntry {
  pid_t pid = 0;
  // This is absent for a process that has gone, or that hides its memory, as a setuid one does.
  std::optional<Rollup> rollup;
  // The anonymous memory of a process that has no rollup.
  Bytes hidden = 0;
};

// Reads smaps_rollup for some processes in the background, because the kernel walks every page for it: 24 ms
// for each gigabyte.
class RollupPass : public Background<std::vector<RollupEntry>> {
 public:
  RollupPass(int proc_root, const std::vector<pid_t>& pids);
};

}  // namespace jobgauge::proc
