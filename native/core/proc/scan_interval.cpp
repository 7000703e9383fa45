#include "core/proc/scan_interval.hpp"

#include <algorithm>
#include <set>

#include "core/os/pages.hpp"

namespace jobgauge::proc {
namespace {

// A core copies about this much out of the cache in a nanosecond.
constexpr Bytes kCopiedInNanosecond = 8;
constexpr Bytes kLargestRead = kMiB;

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

}  // namespace

ScanInterval::ScanInterval(const OpenFileScan& first, const OpenFileScan& second, const Traffic& of_job)
    : earlier(first), scan(second), gain(of_job) {
  gain.from_cache = reads_beside_rewrites();
  Traffic of_files;
  for (const auto& [pid, holder] : scan.holders) of_files += reads_of_files(gain_of(pid), gain);
  gain.from_cache = std::max(gain.from_cache, std::min(of_files.from_cache_at_most, gain.from_cache_at_most));
  calls_on_files = if_many(std::min(of_files.read_calls, gain.read_calls));
  read_asynchronously = asynchronous_reads();
}

OpenFileScan::Holder ScanInterval::gain_of(pid_t pid) const {
  OpenFileScan::Holder holder = scan.holders.at(pid);
  const auto known = earlier.holders.find(pid);
  if (known == earlier.holders.end()) return holder;
  const OpenFileScan::Holder& then = known->second;
  holder.traffic = holder.traffic.since(then.traffic);
  holder.of_threads = holder.of_threads.since(then.of_threads);
  holder.system_time = std::max<Nanos>(holder.system_time - then.system_time, 0);
  holder.is_fed |= then.is_fed;
  return holder;
}

Bytes ScanInterval::read_by_readers(const FileId& id) const {
  Bytes sum = 0;
  for (const auto& [pid, offset] : scan.files.at(id).readers) sum += gain_of(pid).traffic.from_cache_at_most;
  return sum;
}

// A reader that has gone, or has gone back, is taken to have come to the end first.
Bytes ScanInterval::read_of_tmpfs() const {
  Bytes moved = 0;
  for (const auto& [id, reader] : scan.in_tmpfs) moved += reader.offset;
  for (const auto& [id, then] : earlier.in_tmpfs) {
    const auto now = scan.in_tmpfs.find(id);
    const bool goes_on = now != scan.in_tmpfs.end() && now->second.offset >= then.offset;
    moved += (goes_on ? 0 : then.size) - then.offset;
  }
  return std::min(moved, gain.from_cache);
}

// Under a thousand calls a second may as well be of a monitor that polls /proc, and would add up over hours.
std::int64_t ScanInterval::if_many(std::int64_t calls) const {
  return calls >= (scan.began_at - earlier.began_at) / kMillisecond ? calls : 0;
}

// Gives the job's reads from the cache, if the writes of those that rewrite files were to those files. A
// write to a page that is already dirty is counted just like one to a pipe.
Bytes ScanInterval::reads_beside_rewrites() const {
  std::set<pid_t> rewriters;
  for (const auto& [id, file] : scan.files) rewriters.insert(file.rewriters.begin(), file.rewriters.end());
  if (rewriters.empty()) return gain.from_cache;
  Bytes written_elsewhere = gain.written - gain.dirtied;
  for (const pid_t pid : rewriters) {
    const Traffic own = gain_of(pid).of_threads;
    written_elsewhere -= own.written - own.dirtied;
  }
  return std::max(gain.from_cache, gain.from_cache_at_most - std::max<Bytes>(written_elsewhere, 0));
}

// Nothing counts their bytes, so all the time that their processes spent in the kernel is taken for copying.
Bytes ScanInterval::asynchronous_reads() const {
  const auto operations = operations_between(earlier.rings, scan.rings);
  // Node.js uses a ring to wait for the pipes and sockets that it then reads and writes with plain calls.
  const std::int64_t ring_reads = operations.value_or(0) - 2 * (gain.read_calls + gain.write_calls);
  Bytes by_aio = 0;
  Bytes by_rings = 0;
  for (const auto& [pid, holder] : scan.holders)
    (holder.has_aio ? by_aio : by_rings) += gain_of(pid).system_time * kCopiedInNanosecond;
  if (operations) by_rings = std::min(by_rings, ring_reads * kLargestRead);
  return by_aio + std::max({by_rings, if_many(ring_reads) * page_size(), Bytes{0}});
}

}  // namespace jobgauge::proc
