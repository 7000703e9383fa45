#pragma once

#include "core/proc/open_file_scan.hpp"

namespace jobgauge::proc {

// What a job did between two scans of its open files. The kernel counts reads by the process, and those of
// pipes and sockets among them, so this works out how much can have been of files.
struct ScanInterval {
  // `of_job` is what the job's counters have gained. The scans must outlive the interval.
  ScanInterval(const OpenFileScan& first, const OpenFileScan& second, const Traffic& of_job);

  // Gives what a holder's counters have gained, or all of them if it was no holder before.
  [[nodiscard]] OpenFileScan::Holder gain_of(pid_t pid) const;
  // The most that the readers of a file can have read from the cache.
  [[nodiscard]] Bytes read_by_readers(const FileId& id) const;
  // What the offsets show to have been read of files in a tmpfs.
  [[nodiscard]] Bytes read_of_tmpfs() const;

  const OpenFileScan& earlier;
  const OpenFileScan& scan;
  // This has the reads from the cache that the scans show the job's own count to lack.
  Traffic gain;
  // The reads that were of a file, as far as can be told.
  std::int64_t calls_on_files = 0;
  // An estimate of what was read through io_uring and Linux AIO, from the cache or from the disk.
  Bytes read_asynchronously = 0;

 private:
  [[nodiscard]] std::int64_t if_many(std::int64_t calls) const;
  [[nodiscard]] Bytes reads_beside_rewrites() const;
  [[nodiscard]] Bytes asynchronous_reads() const;
};

}  // namespace jobgauge::proc
