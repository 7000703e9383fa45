#include "core/proc/held_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/os/pages.hpp"
#include "core/proc/file_census.hpp"

namespace jobgauge::proc {
namespace {

Bytes sum_of_offsets(const OpenFileScan::File& file) {
  Bytes sum = 0;
  for (const auto& [pid, offset] : file.readers) sum += offset;
  return sum;
}

}  // namespace

void HeldFiles::take_in(OpenFileScan scan, const Traffic& traffic) {
  leave_out_passing(scan);
  constexpr size_t kMostFiles = 4096;
  if (seen_.size() > kMostFiles) {
    for (auto each = seen_.begin(); each != seen_.end();)
      each = scan.files.count(each->first) == 0 ? seen_.erase(each) : std::next(each);
  }
  const ScanInterval interval(latest_, scan, traffic.since(std::exchange(by_latest_, traffic)));
  in_all_ += interval.gain;
  read_asynchronously_ += interval.read_asynchronously;
  read_of_tmpfs_ += interval.read_of_tmpfs();

  // A file that is new to this scan may have been opened after all that was read.
  for (const auto& [id, file] : scan.files) seen_.try_emplace(id, HeldFile{in_all_});
  add_lookups(interval);
  add_passes(scan);
  add_streaming(interval);
  add_scattered_writes(interval);
  add_doubts(interval);

  bytes_ = known_bytes_ = read_of_known_ = 0;
  for (auto& [id, seen] : seen_) {
    const auto file = scan.files.find(id);
    seen.is_open = file != scan.files.end();
    if (seen.is_open) {
      seen.then = file->second;
      seen.by_then = in_all_;
      ++seen.scans;
    }
    bytes_ += seen.working_part(in_all_);
    if (!seen.is_known(in_all_)) continue;
    known_bytes_ += seen.working_part(in_all_);
    read_of_known_ += seen.read();
  }
  latest_ = std::move(scan);
}

// A smaller file is kept only if the scan before found it too.
void HeldFiles::leave_out_passing(OpenFileScan& scan) {
  const std::set<FileId> before = std::exchange(small_, {});
  for (auto each = scan.files.begin(); each != scan.files.end();) {
    const bool is_small = each->second.size < kMiB;
    if (is_small) small_.insert(each->first);
    each = is_small && before.count(each->first) == 0 ? scan.files.erase(each) : std::next(each);
  }
}

bool HeldFiles::knows(const FileId& id) const {
  const auto known = seen_.find(id);
  return known != seen_.end() && known->second.is_known(in_all_);
}

// Lookups are the reads that no offset has moved forward for.
void HeldFiles::add_lookups(const ScanInterval& interval) {
  const Traffic& gain = interval.gain;
  Bytes moved = 0;
  Bytes size_of_looked_up = 0;
  std::vector<std::pair<FileId, Bytes>> looked_up;
  for (const auto& [id, file] : interval.scan.files) {
    if (file.readers.empty()) continue;
    HeldFile& seen = seen_[id];
    const bool is_new = !seen.was_open();
    const Bytes move = sum_of_offsets(file) - (is_new ? 0 : sum_of_offsets(seen.then));
    // A new stream may have taken the place of others that were read to their end.
    if (is_new && move != 0 && file.size >= kMiB) return;
    seen.returns += move < 0 ? 1 : 0;
    if (move == 0 || seen.returns >= kManyPasses) {
      looked_up.emplace_back(id, file.size);
      size_of_looked_up += file.size;
    } else {
      moved += std::abs(move);
    }
  }
  if (moved > gain.from_cache / 2) return;
  // However little a lookup reads, it takes a page of the cache.
  const Bytes pages = moved == 0 ? interval.calls_on_files * page_size() - gain.from_disk : 0;
  const Bytes in_small_pieces = gain.is_in_large_pieces() ? 0 : std::max(gain.from_cache - moved, pages);
  // A read from the disk takes the kernel many times as long as a copy, and so looks many times as large.
  const Bytes touched =
      in_small_pieces + std::max<Bytes>(interval.read_asynchronously - 16 * gain.from_disk, 0);
  for (const auto& [id, size] : looked_up) {
    HeldFile& seen = seen_[id];
    seen.looked_up += share_of(touched, size, size_of_looked_up);
    if (!seen.was_open()) continue;
    const Bytes by_readers = std::min(gain.from_cache - moved, interval.read_by_readers(id));
    const auto share = [&, size = size](Bytes all) { return share_of(all, size, size_of_looked_up); };
    seen.large_reads.add({share(by_readers), 0, share(gain.from_disk), share(gain.read_calls)});
  }
}

void HeldFiles::add_doubts(const ScanInterval& interval) {
  Bytes of_closed = 0;
  Bytes of_open = 0;
  Bytes sure = 0;
  for (auto& [id, seen] : seen_) {
    const bool is_open = interval.scan.files.count(id) != 0;
    if (is_open != seen.was_open()) seen.large_reads.note_gap(interval.gain);
    const Bytes working = seen.working_part(in_all_);
    sure += working;
    if (seen.was_open())
      (is_open ? of_open : of_closed) +=
          std::max<Bytes>(seen.large_reads.most_reread(seen.then.size) - working, 0);
  }
  with_doubts_of_open_ = of_open > 0 ? sure + of_open : 0;
  if (of_closed > 0) with_doubts_of_closed_ = std::max(with_doubts_of_closed_, sure + of_closed);
}

void HeldFiles::add_passes(const OpenFileScan& scan) {
  double total = 0;
  for (const auto& [id, file] : scan.files)
    total += file.readers.empty() ? 0 : static_cast<double>(file.size);
  for (const auto& [id, file] : scan.files) {
    if (file.readers.empty()) continue;
    HeldFile& seen = seen_[id];
    const Traffic read = in_all_.since(seen.by_then);
    const double passes = static_cast<double>(read.from_cache) / total;
    if (seen.is_open) {
      seen.passes += passes;
    } else {
      seen.passes = seen.passes_at_opening =
          std::max(seen.passes, seen.passes_at_opening + std::min(passes, 1.0));
      seen.between_uses = read.from_cache_at_most;
      ++seen.openings;
    }
  }
}

// Forks share an offset, so only the reader that has come furthest counts. One that has gone back has begun
// again.
void HeldFiles::add_streaming(const ScanInterval& interval) {
  for (const auto& [id, file] : interval.scan.files) {
    HeldFile& seen = seen_[id];
    Bytes most = 0;
    for (const auto& [pid, offset] : file.readers) {
      const auto before = seen.then.readers.find(pid);
      const bool goes_on = before != seen.then.readers.end() && before->second <= offset;
      const Bytes moved = offset - (goes_on ? before->second : 0);
      most = std::max(most, std::min(moved, interval.gain_of(pid).traffic.from_cache_at_most));
    }
    seen.streamed += most;
  }
}

void HeldFiles::add_scattered_writes(const ScanInterval& interval) {
  std::map<pid_t, Bytes> rewritten_by;
  for (const auto& [id, file] : interval.scan.files) {
    for (const pid_t pid : file.rewriters) rewritten_by[pid] += file.size;
  }
  for (const auto& [id, file] : interval.scan.files) {
    for (const pid_t pid : file.rewriters) {
      const Traffic gain = interval.gain_of(pid).traffic;
      // What is dirtied through a mapping counts as mapped, and one small write can dirty a huge page.
      const Bytes dirtied = std::min(gain.dirtied, gain.write_calls * page_size());
      if (dirtied > gain.written + gain.written / 4 + kMiB)
        seen_[id].scattered += share_of(dirtied, file.size, rewritten_by[pid]);
    }
  }
}

}  // namespace jobgauge::proc
