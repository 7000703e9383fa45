#include "core/proc/process.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/proc/io.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

std::optional<Process> Process::open(int proc_root, pid_t pid) {
  Process process(proc_root, pid);
  if (!process.read_stat() || !process.read_memory()) return std::nullopt;
  if (process.anonymous() > 0 && process.statm_at_status_.mapped == 0) process.read_status();
  process.io_file_ = open_file(proc_root, pid, "io");
  return process;
}

Process::Process(int proc_root, pid_t pid)
    : proc_root_(proc_root),
      pid_(pid),
      stat_file_(open_file(proc_root, pid, "stat")),
      statm_file_(open_file(proc_root, pid, "statm")) {}

bool Process::read_memory() {
  const auto statm = statm_file_.read(parse_statm);
  if (!statm) return false;
  const Bytes mapped_before = statm_.mapped;
  statm_ = *statm;
  if (statm_.mapped == 0) {
    status_ = {};
    inherited = 0;
    return read_stat();
  }

  // statm cannot tell shared memory from files, nor freeing from swapping out. status can, at four
  // times the cost.
  constexpr Bytes kNotable = 512 * kKiB;
  statm_at_status_.anonymous = std::max(statm_at_status_.anonymous, statm_.anonymous);
  if (std::abs(statm_.backed - statm_at_status_.backed) > kNotable ||
      statm_at_status_.anonymous - statm_.anonymous > kNotable || status_.swapped > 0) {
    read_status();
  }
  // An exec replaces the address space, and with it all that was inherited.
  if (inherited > 0 && statm_.mapped != mapped_before) read_stat();
  inherited = std::min(inherited, anonymous());
  return true;
}

bool Process::read_totals() {
  if (const auto io = io_file_.read(parse_io)) io_ = io;
  return read_stat();
}

bool Process::read_stat() {
  const auto stat = stat_file_.read(parse_stat);
  if (!stat) return false;
  stat_ = *stat;
  if (!stat_.is_fork) inherited = 0;
  return true;
}

void Process::read_status() {
  status_ = open_file(proc_root_, pid_, "status").read(parse_status).value_or(Status{});
  statm_at_status_ = statm_;
}

}  // namespace jobgauge::proc
