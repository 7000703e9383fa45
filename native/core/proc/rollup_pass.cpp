#include "core/proc/rollup_pass.hpp"

#include "core/proc/path.hpp"

namespace jobgauge::proc {

RollupPass::RollupPass(int proc_root, const std::vector<pid_t>& pids)
    : Background("jobgauge-rollup", proc_root, [pids](int root, const Abandonment& abandoned) {
        std::vector<RollupEntry> entries;
        for (const pid_t pid : pids) {
          if (abandoned) break;
          RollupEntry entry{pid, open_file(root, pid, "smaps_rollup").read(parse_rollup)};
          if (!entry.rollup)
            entry.hidden = open_file(root, pid, "statm").read(parse_statm).value_or(Statm{}).anonymous;
          entries.push_back(entry);
        }
        return entries;
      }) {}

}  // namespace jobgauge::proc
