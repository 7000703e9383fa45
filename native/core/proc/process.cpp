#include "core/proc/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <utility>

#include "core/os/folder.hpp"
#include "core/os/pages.hpp"
#include "core/proc/io.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {
namespace {

constexpr Bytes kNotableInStatm = 512 * kKiB;

}  // namespace

std::optional<Process> Process::open(int proc_root, pid_t pid) {
  Process process(proc_root, pid);
  if (!process.stat_file_ || !process.statm_file_ || !process.read_stat() || !process.read_memory())
    return std::nullopt;
  if (process.anonymous() > 0 && process.statm_at_status_.mapped == 0) process.read_status();
  process.anonymous_at_open_ = process.anonymous();
  process.io_file_ = ControlFile(proc_root, Path(pid, "io").c_str());
  return process;
}

Process::Process(int proc_root, pid_t pid)
    : proc_root_(proc_root),
      pid_(pid),
      memory_id_(pid),
      stat_file_(proc_root, Path(pid, "stat").c_str()),
      statm_file_(proc_root, Path(pid, "statm").c_str()) {}

bool Process::read_memory() {
  thread_ids_.clear();
  threads_.clear();
  const Bytes mapped_before = statm_.mapped;
  if (!read_statm()) return false;
  if (statm_.mapped == 0) {
    status_ = {};
    inherited = 0;
    if (!read_stat()) return false;
    if (stat_.state != 'Z' || stat_.exited()) return true;
    // The first thread has exited, and the others run on.
    const std::vector<pid_t>& ids = thread_ids();
    const auto other = std::find_if(ids.begin(), ids.end(), [this](pid_t id) { return id != pid_; });
    follow_thread(other == ids.end() ? pid_ : *other);
    if (!read_statm()) return false;
  }

  // statm cannot tell shared memory from files, nor freeing from swapping out. status can, at four
  // times the cost.
  statm_at_status_.anonymous = std::max(statm_at_status_.anonymous, statm_.anonymous);
  if (has_other_mappings(statm_) || statm_at_status_.anonymous - statm_.anonymous > kNotableInStatm ||
      status_.swapped > 0) {
    read_status();
  }
  // An exec replaces the address space, and with it all that was inherited.
  if (inherited > 0 && statm_.mapped != mapped_before) read_stat();
  inherited = std::min(inherited, anonymous());
  return true;
}

bool Process::may_have_mapped() const {
  const auto statm = statm_file_.read(parse_statm);
  return !statm || has_other_mappings(*statm);
}

bool Process::has_left_fork() const {
  return stat_.is_fork && !stat_file_.read(parse_stat).value_or(stat_).is_fork;
}

const std::vector<pid_t>& Process::thread_ids() {
  // This has room for a pool with a thread for each CPU, after an idle one of a library.
  static const size_t kMost = 64 + 2 * sysconf(_SC_NPROCESSORS_ONLN);
  if (thread_ids_.empty() && stat_.threads <= 1) thread_ids_ = {pid_};
  if (!thread_ids_.empty()) return thread_ids_;
  for_each_subfolder(proc_root_, Path(pid_, "task").c_str(), [this](const char* name) {
    if (thread_ids_.size() < kMost) thread_ids_.push_back(static_cast<pid_t>(parse_number(name).value_or(0)));
  });
  return thread_ids_;
}

const std::vector<Process::Thread>& Process::threads() {
  if (threads_.empty() && stat_.threads <= 1) threads_ = {{pid_, stat_}};
  if (!threads_.empty()) return threads_;
  for (const pid_t id : thread_ids()) {
    // /proc/TID/stat would add up all the threads of the process.
    auto stat = open_file(proc_root_, id, ("task/" + std::to_string(id) + "/stat").c_str()).read(parse_stat);
    if (stat) threads_.push_back({id, std::move(*stat)});
  }
  return threads_;
}

bool Process::has_other_mappings(const Statm& statm) const {
  return std::abs(statm.backed - statm_at_status_.backed) > kNotableInStatm;
}

// One fault can bring in a huge page, so growth counts as well.
Bytes Process::faulted_in() const {
  return std::min(anonymous(), std::max(stat_.minor_faults * page_size(), anonymous() - anonymous_at_open_));
}

bool Process::read_totals() {
  if (const auto io = io_file_.read(parse_io)) io_ = io;
  if (!read_stat()) return false;
  // Page tables and the peak grow by faults, and stacks by threads, and none of that need show in statm. One
  // fault can map a huge page.
  if (stat_.minor_faults - faults_at_status_ > 8 || stat_.threads != threads_at_status_) read_status();
  return true;
}

bool Process::read_stat() {
  errno = 0;
  const auto stat = stat_file_.read(parse_stat);
  if (!stat) return stat_.started_at != 0 && lacked_descriptor();
  if (stat_.started_at != 0 && stat->started_at != stat_.started_at) return false;
  stat_ = *stat;
  // What statm last said may be from before the exec.
  if (!stat_.is_fork && std::exchange(inherited, 0) > 0) {
    if (!read_statm()) return false;
    read_status();
  }
  return true;
}

bool Process::read_statm() {
  errno = 0;
  const auto statm = statm_file_.read(parse_statm);
  if (statm) statm_ = *statm;
  if (statm || lacked_descriptor()) return true;
  if (memory_id_ == pid_) return false;
  // The thread that was followed has exited too. The next reading looks for another.
  follow_thread(pid_);
  return true;
}

void Process::follow_thread(pid_t id) {
  memory_id_ = id;
  statm_file_ = ControlFile(proc_root_, Path(id, "statm").c_str());
}

void Process::read_status() {
  status_ = open_file(proc_root_, memory_id_, "status").read(parse_status).value_or(Status{});
  statm_at_status_ = statm_;
  faults_at_status_ = stat_.minor_faults;
  threads_at_status_ = stat_.threads;
}

}  // namespace jobgauge::proc
