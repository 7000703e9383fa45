#include "tools/gpu/local_pids.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "core/proc/stat.hpp"
#include "tools/gpu/open_files.hpp"

namespace jobgauge::gpu {
namespace {

bool is_in_pid_namespace() {
  constexpr ino_t kOfTheHost = 0xEFFFFFFC;
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != kOfTheHost;
}

}  // namespace

LocalPids::LocalPids(std::string any_file, std::string compute_file)
    : any_file_(std::move(any_file)),
      compute_file_(std::move(compute_file)),
      is_needed_(is_in_pid_namespace() && access(compute_file_.c_str(), F_OK) == 0) {}

void LocalPids::translate(std::vector<Device>& devices, Nanos now) {
  if (!is_needed_) return;
  std::set<pid_t> listed;
  for (const Device& device : devices) {
    for (const Process& process : device.processes) listed.insert(process.pid);
  }
  const auto is_new = [&](pid_t pid) { return matches_.count(pid) == 0; };
  if (listed.size() != matches_.size() || std::any_of(listed.begin(), listed.end(), is_new) ||
      (!unmatched_.empty() && now - matched_at_ > 5 * kSecond)) {
    match(listed);
    matched_at_ = now;
  }
  for (Device& device : devices) {
    bool has_stranger = false;
    for (Process& process : device.processes) has_stranger |= (process.pid = matches_[process.pid]) == 0;
    if (!has_stranger) continue;
    for (const pid_t pid : unmatched_) device.processes.push_back({pid});
  }
}

void LocalPids::match(const std::set<pid_t>& listed) {
  std::set<pid_t> users;
  std::set<pid_t> computing;
  for_each_open_device("/proc", [&](pid_t pid, const char* /*fd*/, std::string_view path) {
    if (path.substr(0, any_file_.size()) == any_file_) users.insert(pid);
    if (path == compute_file_) computing.insert(pid);
  });
  // A fork, such as a loader of data, inherits the files and cannot use them.
  unmatched_.clear();
  for (const pid_t pid : computing) {
    const auto stat = proc::read_stat(proc::root_at("/proc"), pid);
    if (stat && !(stat->is_fork && computing.count(stat->parent) != 0)) unmatched_.insert(pid);
  }

  auto before = std::exchange(matches_, {});
  std::vector<pid_t> strangers;
  bool gives_local_pids = false;
  for (const pid_t pid : listed) {
    const pid_t local = matches_[pid] = users.count(pid) != 0 ? pid : before[pid];
    gives_local_pids |= local == pid;
    unmatched_.erase(local);
    if (local == 0) strangers.push_back(pid);
  }
  if (gives_local_pids) unmatched_.clear();
  if (strangers.size() != unmatched_.size()) return;
  // Both namespaces hand out their pids in the same order.
  auto stranger = strangers.begin();
  for (const pid_t pid : std::exchange(unmatched_, {})) matches_[*stranger++] = pid;
}

}  // namespace jobgauge::gpu
