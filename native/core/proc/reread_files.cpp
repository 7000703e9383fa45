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
namespace {

double ratio(Bytes part, Bytes whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

void RereadFiles::note(Nanos now, int proc_root, const std::vector<pid_t>& pids, const Reads& reads) {
  // A sum falls when a process leaves whose parent is not among those that are looked at.
  const Reads before = std::exchange(at_look_, reads);
  since_scan_.from_cache += std::max<Bytes>(reads.from_cache - before.from_cache, 0);
  since_scan_.from_disk += std::max<Bytes>(reads.from_disk - before.from_disk, 0);
  since_scan_.calls += std::max<std::int64_t>(reads.calls - before.calls, 0);
  const bool has_read_much = since_scan_.from_cache + since_scan_.from_disk >= 8 * kMiB;
  if ((!has_read_much && bytes_ == 0) || !scan_.may_start(now)) return;
  between_scans_ = std::exchange(since_scan_, {});
  scan_.start(now, "jobgauge-files", proc_root, [pids](int root, const std::atomic<bool>& abandoned) {
    return open_files(root, pids, abandoned);
  });
}

bool RereadFiles::update(Nanos now) {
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
  for (const auto& [id, file] : *files) bytes_ += reread_part(seen_.at(id));
  return true;
}

Bytes RereadFiles::reread_part(const Seen& seen) const {
  constexpr double kManyPasses = 2.5;
  if (seen.passes >= kManyPasses) return seen.then.size;
  double part =
      std::min(static_cast<double>(seen.then.size), static_cast<double>(seen.looked_up) / kManyPasses);
  if (seen.missed_share > 0) part = std::min(part, static_cast<double>(missed_) / seen.missed_share);
  return static_cast<Bytes>(part);
}

// Lookups are the small reads that no offset has moved for, in files that were open all the while.
void RereadFiles::add_lookups(const OpenFiles& files) {
  const auto [from_cache, from_disk, calls] = between_scans_;
  missed_ += from_disk;
  Bytes moved = 0;
  Bytes size_of_unmoved = 0;
  std::vector<std::pair<Seen*, Bytes>> unmoved;
  for (const auto& [id, file] : files) {
    const auto known = seen_.find(id);
    // A file that is new to this scan may have taken the place of others that were read to their end.
    if (known == seen_.end() || known->second.read_by_then != read_by_scan_) return;
    moved += std::abs(file.offset - known->second.then.offset);
    if (file.offset != known->second.then.offset) continue;
    unmoved.emplace_back(&known->second, file.size);
    size_of_unmoved += file.size;
  }
  constexpr Bytes kLargestPage = 16 * kKiB;
  const Bytes missed = from_disk - moved;
  // Of two databases, one may be cold and the other warm.
  if (unmoved.size() == 1 && missed >= kMiB && from_cache + from_disk <= kLargestPage * calls) {
    double& share = unmoved[0].first->missed_share;
    share = std::max(share, ratio(missed, missed + from_cache));
  }
  if (from_cache > kLargestPage * calls || moved > from_cache / 2) return;
  for (const auto& [seen, size] : unmoved)
    seen->looked_up +=
        static_cast<Bytes>(ratio(size, size_of_unmoved) * static_cast<double>(from_cache - moved));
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
    if (file.size > std::exchange(seen.then, file).size) seen.missed_share = 0;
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
