#include "core/proc/open_file_scan.hpp"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/os/clock.hpp"
#include "core/proc/stat.hpp"

namespace jobgauge::proc {
namespace {

// Which of the processes may be reading something other than files.
class Feeds {
 public:
  void note(pid_t pid, const OpenDescriptor& descriptor) {
    const auto is_a = [&](std::string_view kind) { return descriptor.target.rfind(kind, 0) == 0; };
    // Node.js and sshd give a child sockets for its standard streams.
    if (is_a("socket:") && descriptor.number > STDERR_FILENO) with_sockets_.insert(pid);
    if (!is_a("pipe:")) return;
    if (descriptor.is_for_reading())
      read_.emplace(pid, descriptor.target);
    else
      written_.emplace(descriptor.target);
  }

  [[nodiscard]] bool is_fed(pid_t pid) const {
    const auto [first, end] = read_.equal_range(pid);
    return with_sockets_.count(pid) != 0 ||
           std::any_of(first, end, [&](const auto& pipe) { return written_.count(pipe.second) != 0; });
  }

 private:
  std::set<pid_t> with_sockets_;
  std::multimap<pid_t, std::string> read_;
  std::set<std::string> written_;
};

Traffic traffic_of_threads(int proc_root, pid_t pid) {
  Traffic sum;
  for_each_entry(proc_root, Path(pid, "task").c_str(), DT_DIR, [&](int folder, const char* thread) {
    sum += CounterFile(folder, (std::string(thread) + "/io").c_str()).read(parse_traffic).value_or(Traffic{});
  });
  return sum;
}

}  // namespace

OpenFileScan OpenFileScan::of(int proc_root, const std::vector<pid_t>& pids, const Abandonment& abandoned) {
  const Nanos lately = read_clock(CLOCK_REALTIME) - 2 * kSecond;
  OpenFileScan scan;
  scan.began_at = monotonic_now();
  Feeds feeds;
  std::multimap<pid_t, int> rings;
  for (const pid_t pid : pids) {
    if (abandoned) break;
    for_each_descriptor(proc_root, pid, [&](const OpenDescriptor& descriptor) {
      feeds.note(pid, descriptor);
      if (descriptor.target == "anon_inode:[io_uring]") rings.emplace(pid, descriptor.number);
      const auto file = descriptor.describe(proc_root, pid);
      if (!file || file->size < 64 * kKiB) return;
      const auto [offset, flags, mount] = position_of(proc_root, pid, descriptor.number);
      if (file->is_in_tmpfs && (flags & O_ACCMODE) == O_RDONLY && offset > 0)
        scan.in_tmpfs[{pid, file->id}] = {file->size, std::min(offset, file->size)};
      if (file->is_in_tmpfs || (flags & O_DIRECT) != 0) return;
      const bool is_read = (flags & O_ACCMODE) != O_WRONLY;
      const bool is_rewritten = (flags & O_ACCMODE) != O_RDONLY && (flags & O_APPEND) == 0 &&
                                offset < file->size && file->modified_at > lately;
      if (!is_read && !is_rewritten) return;
      File& found = scan.files[file->id];
      found.size = file->size;
      if (is_read) found.readers[pid] = std::max(found.readers[pid], std::min(offset, file->size));
      if (is_rewritten) found.rewriters.push_back(pid);
      if (scan.holders.count(pid) == 0)
        scan.holders[pid] = {traffic_of(proc_root, pid), traffic_of_threads(proc_root, pid)};
    });
  }
  const bool may_use_aio = !scan.holders.empty() && host_uses_aio(proc_root);
  for (auto& [pid, holder] : scan.holders) {
    holder.is_fed = feeds.is_fed(pid);
    holder.has_aio = may_use_aio && has_aio_context(proc_root, pid);
    if (holder.has_aio || rings.count(pid) != 0)
      holder.system_time = read_stat(proc_root, pid).value_or(Stat{}).own.system;
  }
  for (const auto& [pid, descriptor] : rings)
    scan.rings.merge(open_info(proc_root, pid, descriptor).read(parse_ring).value_or(RingCounts{}));
  return scan;
}

}  // namespace jobgauge::proc
