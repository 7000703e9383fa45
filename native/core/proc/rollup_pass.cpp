#include "core/proc/rollup_pass.hpp"

#include <fcntl.h>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

RollupPass::RollupPass(int proc_root, const std::vector<pid_t>& pids) {
  work_->proc_root = Descriptor(fcntl(proc_root, F_DUPFD_CLOEXEC, 0));
  if (!work_->proc_root) throw_errno("cannot duplicate the descriptor of /proc");
  for (const pid_t pid : pids) work_->entries.push_back({pid, std::nullopt});
  start_detached_thread("jobgauge-rollup", [work = work_] {
    for (Entry& entry : work->entries) {
      if (work->abandoned) break;
      entry.rollup = open_file(work->proc_root.get(), entry.pid, "smaps_rollup").read(parse_rollup);
    }
    work->cpu_cost = read_clock(CLOCK_THREAD_CPUTIME_ID);
    work->finished = true;
  });
}

}  // namespace jobgauge::proc
