#include "core/proc/reread_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

void RereadFiles::note(Nanos now, int proc_root, const std::vector<pid_t>& pids, const Reads& reads) {
  // A sum falls when a process leaves whose parent is not among those that are looked at.
  const Reads before = std::exchange(at_look_, reads);
  since_scan_.from_cache += std::max<Bytes>(reads.from_cache - before.from_cache, 0);
  since_scan_.calls += std::max<std::int64_t>(reads.calls - before.calls, 0);
  if ((since_scan_.from_cache < 8 * kMiB && bytes_ == 0) || !scan_.may_start(now)) return;
  between_scans_ = std::exchange(since_scan_, {});
  scan_.start(now, "jobgauge-files", proc_root, [pids](int root, const std::atomic<bool>& abandoned) {
    return open_files(root, pids, abandoned);
  });
}

bool RereadFiles::update(Nanos now) {
  constexpr double kManyPasses = 2.5;
  constexpr size_t kMostFiles = 4096;
  const auto files = scan_.take(now);
  if (!files) return false;
  if (seen_.size() > kMostFiles) {
    for (auto each = seen_.begin(); each != seen_.end();)
      each = files->count(each->first) == 0 ? seen_.erase(each) : std::next(each);
  }
  add_lookups(*files);
  add_passes(*files);
  bytes_ = 0;
  for (const auto& [id, file] : *files) {
    const Seen& seen = seen_.at(id);
    const auto part = static_cast<Bytes>(static_cast<double>(seen.looked_up) / kManyPasses);
    bytes_ += seen.passes >= kManyPasses ? file.size : std::min(part, file.size);
  }
  return true;
}

// Lookups are the small reads that no offset has moved for, in files that were open all the while.
void RereadFiles::add_lookups(const OpenFiles& files) {
  constexpr Bytes kLargestPage = 16 * kKiB;
  if (between_scans_.from_cache > kLargestPage * between_scans_.calls) return;
  Bytes unexplained = between_scans_.from_cache;
  Bytes size_of_unmoved = 0;
  std::vector<std::pair<Seen*, Bytes>> unmoved;
  for (const auto& [id, file] : files) {
    const auto known = seen_.find(id);
    // A file that is new to this scan may have taken the place of others that were read to their end.
    if (known == seen_.end() || known->second.read_by_then != read_by_scan_) return;
    unexplained -= std::abs(file.offset - known->second.offset);
    if (file.offset != known->second.offset) continue;
    unmoved.emplace_back(&known->second, file.size);
    size_of_unmoved += file.size;
  }
  if (unexplained < between_scans_.from_cache / 2) return;
  const double share =
      static_cast<double>(unexplained) / static_cast<double>(std::max<Bytes>(size_of_unmoved, 1));
  for (const auto& [seen, size] : unmoved)
    seen->looked_up += static_cast<Bytes>(share * static_cast<double>(size));
}

void RereadFiles::add_passes(const OpenFiles& files) {
  double total = 0;
  for (const auto& [id, file] : files) total += static_cast<double>(file.size);
  read_by_scan_ += between_scans_.from_cache;
  for (const auto& [id, file] : files) {
    // A file that is new to this scan may have been opened after all that was read.
    Seen& seen = seen_.try_emplace(id, Seen{read_by_scan_}).first->second;
    const Bytes read = read_by_scan_ - std::exchange(seen.read_by_then, read_by_scan_);
    const double passes = static_cast<double>(read) / total;
    seen.passes += read > between_scans_.from_cache ? std::min(passes, 1.0) : passes;
    seen.offset = file.offset;
  }
}

RereadFiles::OpenFiles RereadFiles::open_files(int proc_root, const std::vector<pid_t>& pids,
                                               const std::atomic<bool>& abandoned) {
  // The files of this folder are needed memory already.
  struct stat in_memory {};
  (void)::stat("/dev/shm", &in_memory);
  OpenFiles files;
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
      if (!S_ISREG(file.stx_mode) || size < kMiB || device == in_memory.st_dev) return;
      const auto position = [](std::string_view text) { return find_field(text, "pos", ':'); };
      const CounterFile info = open_file(proc_root, pid, ("fdinfo/" + std::string(name)).c_str());
      OpenFile& found = files[{device, file.stx_ino}];
      found = {size, found.offset + std::min(info.read(position).value_or(0), size)};
    });
  }
  return files;
}

}  // namespace jobgauge::proc
