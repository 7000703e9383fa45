#include "core/proc/held_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/os/pages.hpp"
#include "core/proc/file_census.hpp"

namespace jobgauge::proc {
namespace {

double ratio(Bytes part, Bytes whole) { return static_cast<double>(part) / static_cast<double>(whole); }

Bytes share_of(Bytes bytes, Bytes part, Bytes whole) {
  return static_cast<Bytes>(ratio(part, whole) * static_cast<double>(bytes));
}

Bytes sum_of_offsets(const OpenFileScan::File& file) {
  Bytes sum = 0;
  for (const auto& [pid, offset] : file.readers) sum += offset;
  return sum;
}

// Of a process that may be reading pipes, as many calls count as the job's writes cannot explain. A few can
// be the noise of counters that are read one after another.
Traffic reads_of_files(const OpenFileScan::Holder& gain, const Traffic& of_job) {
  if (!gain.is_fed) return gain.of_threads;
  Traffic reads;
  if (of_job.from_cache > of_job.from_cache_at_most / 4)
    reads.read_calls = share_of(gain.of_threads.read_calls, of_job.from_cache,
                                std::max(of_job.from_cache, of_job.from_cache_at_most));
  return reads;
}

// Gives the job's reads from the cache, if the writes of those that rewrite files were to those files. A
// write to a page that is already dirty is counted just like one to a pipe.
Bytes reads_beside_rewrites(const OpenFileScan& scan, const OpenFileScan& earlier, const Traffic& of_job) {
  std::set<pid_t> rewriters;
  for (const auto& [id, file] : scan.files) rewriters.insert(file.rewriters.begin(), file.rewriters.end());
  if (rewriters.empty()) return of_job.from_cache;
  Bytes written_elsewhere = of_job.written - of_job.dirtied;
  for (const pid_t pid : rewriters) {
    const Traffic gain = scan.gain_of(pid, earlier).of_threads;
    written_elsewhere -= gain.written - gain.dirtied;
  }
  return std::max(of_job.from_cache, of_job.from_cache_at_most - std::max<Bytes>(written_elsewhere, 0));
}

}  // namespace

void HeldFiles::take_in(OpenFileScan scan, const Traffic& traffic) {
  leave_out_passing(scan);
  constexpr size_t kMostFiles = 4096;
  if (seen_.size() > kMostFiles) {
    for (auto each = seen_.begin(); each != seen_.end();)
      each = scan.files.count(each->first) == 0 ? seen_.erase(each) : std::next(each);
  }
  Traffic gain = traffic.since(std::exchange(by_latest_, traffic));
  gain.from_cache = reads_beside_rewrites(scan, latest_, gain);
  Traffic of_files;
  for (const auto& [pid, holder] : scan.holders) of_files += reads_of_files(scan.gain_of(pid, latest_), gain);
  gain.from_cache = std::max(gain.from_cache, std::min(of_files.from_cache_at_most, gain.from_cache_at_most));
  in_all_ += gain;

  // A file that is new to this scan may have been opened after all that was read.
  for (const auto& [id, file] : scan.files) seen_.try_emplace(id, Seen{in_all_});
  // Under a thousand calls a second may as well be of a monitor that polls /proc, and would add up over
  // hours.
  const auto if_many = [&](std::int64_t calls) {
    return calls >= (scan.began_at - latest_.began_at) / kMillisecond ? calls : 0;
  };
  // Node.js uses a ring to wait for the pipes and sockets that it then reads and writes with plain calls.
  const std::int64_t ring_reads =
      if_many(rings_.take_in(scan.rings) - 2 * (gain.read_calls + gain.write_calls));
  has_read_by_ring_ |= ring_reads > 0;
  add_lookups(scan, gain, if_many(std::min(of_files.read_calls, gain.read_calls)) + ring_reads);
  add_passes(scan);
  add_streaming(scan);
  add_scattered_writes(scan);
  add_doubts(scan, gain);

  bytes_ = known_bytes_ = 0;
  for (auto& [id, seen] : seen_) {
    const auto file = scan.files.find(id);
    seen.is_open = file != scan.files.end();
    if (seen.is_open) {
      seen.then = file->second;
      seen.by_then = in_all_;
      ++seen.scans;
    }
    bytes_ += working_part(seen);
    known_bytes_ += knows(id) ? working_part(seen) : 0;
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
  if (known == seen_.end()) return false;
  const Seen& seen = known->second;
  return seen.scans >= 4 * seen.openings || working_part(seen) == seen.then.size;
}

// A file that is one of several in turn is in use until it has missed its turn.
Bytes HeldFiles::working_part(const Seen& seen) const {
  const Bytes size = seen.then.size;
  if (!seen.is_open && in_all_.since(seen.by_then).from_cache_at_most >= 2 * seen.between_uses) return 0;
  if (std::max(seen.passes, ratio(seen.streamed, size)) >= kManyPasses) return size;
  // Writes no longer show as scattered once about half of the pages are dirty.
  return std::min(size, std::max(static_cast<Bytes>(static_cast<double>(seen.looked_up) / kManyPasses),
                                 2 * seen.scattered));
}

// Lookups are the reads that no offset has moved forward for. `calls_on_files` are those that were
// of a file, as far as can be told.
void HeldFiles::add_lookups(const OpenFileScan& scan, const Traffic& gain, std::int64_t calls_on_files) {
  Bytes moved = 0;
  Bytes size_of_looked_up = 0;
  std::vector<std::pair<FileId, Bytes>> looked_up;
  for (const auto& [id, file] : scan.files) {
    if (file.readers.empty()) continue;
    Seen& seen = seen_[id];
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
  const Bytes touched =
      std::max(gain.from_cache - moved, moved == 0 ? calls_on_files * page_size() - gain.from_disk : 0);
  for (const auto& [id, size] : looked_up) {
    Seen& seen = seen_[id];
    if (!gain.is_in_large_pieces()) seen.looked_up += share_of(touched, size, size_of_looked_up);
    if (!seen.was_open()) continue;
    const Bytes by_readers = std::min(gain.from_cache - moved, scan.read_by_readers(id, latest_));
    const auto share = [&, size = size](Bytes all) { return share_of(all, size, size_of_looked_up); };
    seen.large_reads.add({share(by_readers), 0, share(gain.from_disk), share(gain.read_calls)});
  }
}

void HeldFiles::add_doubts(const OpenFileScan& scan, const Traffic& gain) {
  Bytes of_closed = 0;
  Bytes of_open = 0;
  Bytes sure = 0;
  for (auto& [id, seen] : seen_) {
    const bool is_open = scan.files.count(id) != 0;
    if (is_open != seen.was_open()) seen.large_reads.note_gap(gain);
    const Bytes working = working_part(seen);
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
    Seen& seen = seen_[id];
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
void HeldFiles::add_streaming(const OpenFileScan& scan) {
  for (const auto& [id, file] : scan.files) {
    Seen& seen = seen_[id];
    Bytes most = 0;
    for (const auto& [pid, offset] : file.readers) {
      const auto before = seen.then.readers.find(pid);
      const bool goes_on = before != seen.then.readers.end() && before->second <= offset;
      const Bytes moved = offset - (goes_on ? before->second : 0);
      most = std::max(most, std::min(moved, scan.gain_of(pid, latest_).traffic.from_cache_at_most));
    }
    seen.streamed += most;
  }
}

void HeldFiles::add_scattered_writes(const OpenFileScan& scan) {
  std::map<pid_t, Bytes> rewritten_by;
  for (const auto& [id, file] : scan.files) {
    for (const pid_t pid : file.rewriters) rewritten_by[pid] += file.size;
  }
  for (const auto& [id, file] : scan.files) {
    for (const pid_t pid : file.rewriters) {
      const Traffic gain = scan.gain_of(pid, latest_).traffic;
      // What is dirtied through a mapping counts as mapped, and one small write can dirty a huge page.
      const Bytes dirtied = std::min(gain.dirtied, gain.write_calls * page_size());
      if (dirtied > gain.written + gain.written / 4 + kMiB)
        seen_[id].scattered += share_of(dirtied, file.size, rewritten_by[pid]);
    }
  }
}

}  // namespace jobgauge::proc
