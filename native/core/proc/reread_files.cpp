#include "core/proc/reread_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "core/os/pages.hpp"

namespace jobgauge::proc {
namespace {

double ratio(Bytes part, Bytes whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

void RereadFiles::note(Nanos now, int proc_root, const std::vector<pid_t>& pids, const Reads& reads) {
  const Reads gain = reads.since(std::exchange(at_look_, reads));
  const Nanos interval = std::max(now - std::exchange(looked_at_, now), kSecond);
  passing_.follow(gain.from_cache_at_most >= interval / kSecond * kMiB ? pids : std::vector<pid_t>());
  since_scan_ += gain;
  touched_ += gain.from_cache_at_most + gain.from_disk + gain.calls * page_size();
  const bool has_read_much = since_scan_.from_cache_at_most + since_scan_.from_disk >= 8 * kMiB;
  if ((!has_read_much && bytes_ == 0) || !scan_.may_start(now)) return;
  between_scans_ = std::exchange(since_scan_, {});
  scan_.start(now, "jobgauge-files", proc_root, [pids](int root, const std::atomic<bool>& abandoned) {
    return open_files(root, pids, abandoned);
  });
}

bool RereadFiles::update(Nanos now, int proc_root) {
  const auto files = scan_.take(now);
  if (files) take_in(*files);
  if (!passing_.update(now, proc_root) && !files) return false;
  const auto is_counted = [this](const FileId& id) {
    const auto known = seen_.find(id);
    return known != seen_.end() && reread_part(known->second) > 0;
  };
  const Bytes at_most = read_by_scan_.from_cache_at_most + since_scan_.from_cache_at_most;
  passing_.revise(passing_.census().estimate({{search_->read(), at_most}}, is_counted), bytes_);
  return true;
}

void RereadFiles::take_in(const OpenFiles& files) {
  constexpr size_t kMostFiles = 4096;
  if (seen_.size() > kMostFiles) {
    for (auto each = seen_.begin(); each != seen_.end();)
      each = files.count(each->first) == 0 ? seen_.erase(each) : std::next(each);
  }
  add_lookups(files);
  add_passes(files);
  bytes_ = 0;
  for (const auto& [id, seen] : seen_) bytes_ += reread_part(seen);
}

// A file that is one of several in turn is in use until it has missed its turn.
Bytes RereadFiles::reread_part(const Seen& seen) const {
  const bool is_in_use =
      seen.is_open || read_by_scan_.since(seen.read_by_then).from_cache_at_most < 2 * seen.between_uses;
  if (!is_in_use) return 0;
  if (std::max(seen.passes, ratio(seen.streamed, seen.then.size)) >= kManyPasses) return seen.then.size;
  return std::min(seen.then.size, static_cast<Bytes>(static_cast<double>(seen.looked_up) / kManyPasses));
}

// Lookups are the small reads that no offset has moved for, in files that were open all the while.
void RereadFiles::add_lookups(const OpenFiles& files) {
  const Bytes from_cache = between_scans_.from_cache;
  Bytes moved = 0;
  Bytes size_of_unmoved = 0;
  std::vector<std::pair<Seen*, Bytes>> unmoved;
  for (const auto& [id, file] : files) {
    const auto known = seen_.find(id);
    // A file that is new to this scan may have taken the place of others that were read to their end.
    if (known == seen_.end() || !known->second.is_open) return;
    moved += std::abs(file.offset - known->second.then.offset);
    if (file.offset != known->second.then.offset) continue;
    unmoved.emplace_back(&known->second, file.size);
    size_of_unmoved += file.size;
  }
  constexpr Bytes kLargestPage = 16 * kKiB;
  if (from_cache > kLargestPage * between_scans_.calls || moved > from_cache / 2) return;
  for (const auto& [seen, size] : unmoved)
    seen->looked_up +=
        static_cast<Bytes>(ratio(size, size_of_unmoved) * static_cast<double>(from_cache - moved));
}

void RereadFiles::add_passes(const OpenFiles& files) {
  double total = 0;
  for (const auto& [id, file] : files) total += static_cast<double>(file.size);
  read_by_scan_ += between_scans_;
  for (const auto& [id, file] : files) {
    // A file that is new to this scan may have been opened after all that was read.
    Seen& seen = seen_.try_emplace(id, Seen{read_by_scan_}).first->second;
    const Reads read = read_by_scan_.since(std::exchange(seen.read_by_then, read_by_scan_));
    const double passes = static_cast<double>(read.from_cache) / total;
    if (!seen.is_open) {
      seen.passes = seen.passes_at_opening =
          std::max(seen.passes, seen.passes_at_opening + std::min(passes, 1.0));
      seen.between_uses = read.from_cache_at_most;
    } else {
      seen.passes += passes;
    }
    seen.streamed += file.streamed_since(seen.then);
    seen.then = file;
  }
  for (auto& [id, seen] : seen_) seen.is_open = files.count(id) != 0;
}

// Forks share an offset, so only the reader that has come furthest counts. One that has gone back has begun
// again.
Bytes RereadFiles::OpenFile::streamed_since(const OpenFile& before) const {
  Bytes most = 0;
  for (const auto& [pid, reader] : readers) {
    const auto known = before.readers.find(pid);
    const Reader then = known == before.readers.end() ? Reader{} : known->second;
    const Bytes moved = reader.offset - (reader.offset < then.offset ? 0 : then.offset);
    most = std::max(most, std::min(moved, reader.read - then.read));
  }
  return most;
}

RereadFiles::OpenFiles RereadFiles::open_files(int proc_root, const std::vector<pid_t>& pids,
                                               const std::atomic<bool>& abandoned) {
  OpenFiles files;
  for (const pid_t pid : pids) {
    if (abandoned) break;
    std::optional<Bytes> read;
    for_each_file_in_use(proc_root, pid, [&](const char* name, const FileInUse& file) {
      if (file.size < kMiB) return;
      const auto position = [](std::string_view text) { return find_field(text, "pos", ':'); };
      const CounterFile info = open_file(proc_root, pid, ("fdinfo/" + std::string(name)).c_str());
      const Bytes offset = std::min(info.read(position).value_or(0), file.size);
      if (!read) read = reads_of(proc_root, pid).from_cache_at_most;
      OpenFile& found = files[file.id];
      found.size = file.size;
      found.offset += offset;
      found.readers[pid] = {offset, *read};
    });
  }
  return files;
}

}  // namespace jobgauge::proc
