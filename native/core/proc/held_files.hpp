#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "core/proc/held_file.hpp"
#include "core/proc/scan_interval.hpp"

namespace jobgauge::proc {

// Works out from one `OpenFileScan` after another how much of each open file a job comes back to. It reads
// nothing.
//
// The kernel counts reads by the process and not by the file. So what is read from the cache between two
// scans is spread over the files that are open for reading, by their sizes. A file that has been closed
// and opened again is taken to have been read once, unless the scans have shown more. Writes can hide what is
// read from the cache, so a file also counts for as far as its readers are seen to move through it.
//
// A database reads small pieces by their position, and may go over only a part of its file. That part is
// taken to be the most that such reads can have gone over many times. Larger pieces are left to `LargeReads`.
// What is read asynchronously is taken to be such small pieces.
//
// A process that dirties more than it writes is writing parts of pages here and there. Each such page that
// has left the cache must be read back for the next part.
class HeldFiles {
 public:
  // `traffic` is all that of the job when the scan began, and never falls.
  void take_in(OpenFileScan scan, const Traffic& traffic);

  // How much the job comes back to, of the files that are in use.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  // The most that this can have been at one time with `LargeReads`, or 0 if they leave no doubt. It can fall,
  // so only its latest value counts.
  [[nodiscard]] Bytes with_doubts() const { return std::max(with_doubts_of_open_, with_doubts_of_closed_); }
  // Whether a file counts whole, or stays open long enough to tell how much of it should.
  [[nodiscard]] bool knows(const FileId& id) const;
  // The part of `bytes` that is of such files.
  [[nodiscard]] Bytes known_bytes() const { return known_bytes_; }
  // All that has been read of them.
  [[nodiscard]] Bytes read_of_known() const { return read_of_known_; }
  [[nodiscard]] Bytes read_of_tmpfs() const { return read_of_tmpfs_; }

  // An estimate of all that has been read through io_uring and Linux AIO.
  [[nodiscard]] Bytes read_asynchronously() const { return read_asynchronously_; }

 private:
  void leave_out_passing(OpenFileScan& scan);
  void add_lookups(const ScanInterval& interval);
  void add_doubts(const ScanInterval& interval);
  void add_passes(const OpenFileScan& scan);
  void add_streaming(const ScanInterval& interval);
  void add_scattered_writes(const ScanInterval& interval);

  std::map<FileId, HeldFile> seen_;
  OpenFileScan latest_;
  std::set<FileId> small_;
  Bytes read_asynchronously_ = 0;
  Traffic by_latest_;
  // This is like `by_latest_`, with the reads from the cache that the scans have shown it to lack.
  Traffic in_all_;
  Bytes bytes_ = 0;
  Bytes known_bytes_ = 0;
  Bytes read_of_known_ = 0;
  Bytes read_of_tmpfs_ = 0;
  Bytes with_doubts_of_open_ = 0;
  Bytes with_doubts_of_closed_ = 0;
};

}  // namespace jobgauge::proc
