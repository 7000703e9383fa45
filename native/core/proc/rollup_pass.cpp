#include "core/proc/rollup_pass.hpp"

#include "core/os/clock.hpp"
#include "core/os/thread.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

RollupPass::RollupPass(int proc_root, const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) entries_.push_back({pid, std::nullopt});
  thread_ = start_thread("jobgauge-rollup", [this, proc_root] {
    for (Entry& entry : entries_) {
      if (abandoned_) break;
      entry.rollup = open_file(proc_root, entry.pid, "smaps_rollup").read(parse_rollup);
    }
    cpu_cost_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
    finished_ = true;
  });
}

RollupPass::~RollupPass() {
  abandoned_ = true;
  thread_.join();
}

}  // namespace jobgauge::proc
