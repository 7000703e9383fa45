#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "core/proc/large_reads.hpp"
#include "core/proc/open_file_scan.hpp"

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
// Each operation of an io_uring is taken to be such a read.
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

  [[nodiscard]] bool has_read_by_ring() const { return has_read_by_ring_; }

 private:
  struct Seen {
    // These two are as of the latest scan that found the file open. The first is a value of `in_all_`.
    Traffic by_then;
    OpenFileScan::File then;
    // How many times over the file has been read, by the counters.
    double passes = 0;
    // The bytes that were read in small pieces by position, and those that the offsets show.
    Bytes looked_up = 0;
    Bytes streamed = 0;
    LargeReads large_reads{};
    // How many scans have found its readers further back than before.
    int returns = 0;
    // The pages that were dirtied by scattered writes, in bytes.
    Bytes scattered = 0;
    // The most that was read from other files while it was last closed, and its passes by the end of that.
    Bytes between_uses = 0;
    double passes_at_opening = 0;
    // The scans that have found it, and the unbroken runs of those.
    std::int64_t scans = 0;
    std::int64_t openings = 1;
    bool is_open = true;

    // Whether the scan before the one that is being taken in found it.
    [[nodiscard]] bool was_open() const { return scans > 0 && is_open; }
  };

  [[nodiscard]] Bytes working_part(const Seen& seen) const;
  void leave_out_passing(OpenFileScan& scan);
  void add_lookups(const OpenFileScan& scan, const Traffic& gain, std::int64_t calls_on_files);
  void add_doubts(const OpenFileScan& scan, const Traffic& gain);
  void add_passes(const OpenFileScan& scan);
  void add_streaming(const OpenFileScan& scan);
  void add_scattered_writes(const OpenFileScan& scan);

  std::map<FileId, Seen> seen_;
  OpenFileScan latest_;
  std::set<FileId> small_;
  Rings rings_;
  bool has_read_by_ring_ = false;
  Traffic by_latest_;
  // This is like `by_latest_`, with the reads from the cache that the scans have shown it to lack.
  Traffic in_all_;
  Bytes bytes_ = 0;
  Bytes known_bytes_ = 0;
  Bytes with_doubts_of_open_ = 0;
  Bytes with_doubts_of_closed_ = 0;
};

}  // namespace jobgauge::proc
