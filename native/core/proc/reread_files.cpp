#include "core/proc/reread_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

void RereadFiles::note(Nanos now, int proc_root, const std::vector<pid_t>& pids, Bytes from_cache) {
  // The sum falls when a process leaves whose parent is not among those that are looked at.
  read_since_scan_ += std::max<Bytes>(from_cache - std::exchange(read_at_look_, from_cache), 0);
  if ((read_since_scan_ < 8 * kMiB && bytes_ == 0) || !scan_.may_start(now)) return;
  read_between_scans_ = std::exchange(read_since_scan_, 0);
  scan_.start(now, "jobgauge-files", proc_root, [pids](int root, const std::atomic<bool>& abandoned) {
    return open_files(root, pids, abandoned);
  });
}

bool RereadFiles::update(Nanos now) {
  constexpr double kManyPasses = 2.5;
  constexpr size_t kMostFiles = 4096;
  const auto sizes = scan_.take(now);
  if (!sizes) return false;
  double total = 0;
  for (const auto& [file, size] : *sizes) total += static_cast<double>(size);
  read_by_scan_ += read_between_scans_;
  bytes_ = 0;
  if (seen_.size() > kMostFiles) {
    for (auto each = seen_.begin(); each != seen_.end();)
      each = sizes->count(each->first) == 0 ? seen_.erase(each) : std::next(each);
  }
  for (const auto& [file, size] : *sizes) {
    // A file that is new to this scan may have been opened after all that was read.
    Seen& seen = seen_.try_emplace(file, Seen{0, read_by_scan_}).first->second;
    const Bytes read = read_by_scan_ - std::exchange(seen.read_by_then, read_by_scan_);
    const double passes = static_cast<double>(read) / total;
    seen.passes += read > read_between_scans_ ? std::min(passes, 1.0) : passes;
    if (seen.passes >= kManyPasses) bytes_ += size;
  }
  return true;
}

RereadFiles::Sizes RereadFiles::open_files(int proc_root, const std::vector<pid_t>& pids,
                                           const std::atomic<bool>& abandoned) {
  // The files of this folder are needed memory already.
  struct stat in_memory {};
  (void)::stat("/dev/shm", &in_memory);
  Sizes sizes;
  for (const pid_t pid : pids) {
    if (abandoned) break;
    for_each_entry(proc_root, Path(pid, "fd").c_str(), DT_LNK, [&](int folder, const char* name) {
      // The link's own mode says how the file was opened.
      struct stat link {};
      if (fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) != 0 || (link.st_mode & S_IRUSR) == 0) return;
      struct statx file {};
      if (statx(folder, name, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE, &file) != 0) return;
      const dev_t device = makedev(file.stx_dev_major, file.stx_dev_minor);
      const auto size = static_cast<Bytes>(file.stx_size);
      if (S_ISREG(file.stx_mode) && size >= kMiB && device != in_memory.st_dev)
        sizes[{device, file.stx_ino}] = size;
    });
  }
  return sizes;
}

}  // namespace jobgauge::proc
