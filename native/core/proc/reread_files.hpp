#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/io.hpp"
#include "core/proc/passing_files.hpp"

namespace jobgauge::proc {

// Finds the files that some processes read again and again, whoever is billed for the cache.
//
// The kernel counts reads by the process and not by the file. So what is read from the cache between two
// scans is spread over the large files that are open for reading, by their sizes. A file that has been closed
// and opened again is taken to have been read once, unless the scans have shown more. Writes can hide
// what is read from the cache, so a file also counts for as far as its readers are seen to move through it.
//
// A database reads small pieces by their position, and may go over only a part of its file. That part is
// taken to be the most that such reads can have gone over many times.
//
// Files that are open too briefly for the scans are left to `PassingFiles`.
class RereadFiles {
 public:
  // Takes what a look at the processes has found, which is all that they have read so far.
  void note(Nanos now, int proc_root, const std::vector<pid_t>& pids, const Reads& reads);
  // Takes in what has been found in the background. Returns whether there was any.
  bool update(Nanos now, int proc_root);

  // How much of the files in use has been read about three times over.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  // The same with `PassingFiles`, or 0 if there are none.
  [[nodiscard]] Bytes passing_bytes() const { return passing_.bytes(); }
  // The cache that all reads so far would take, if none had been of the same page as another.
  [[nodiscard]] Bytes touched() const { return touched_; }

 private:
  // Where a process is in a file, and the most that it has read from the cache.
  struct Reader {
    Bytes offset = 0;
    Bytes read = 0;
  };
  struct OpenFile {
    Bytes size = 0;
    // This is the sum over its descriptors.
    Bytes offset = 0;
    std::map<pid_t, Reader> readers;

    [[nodiscard]] Bytes streamed_since(const OpenFile& before) const;
  };
  using OpenFiles = std::map<FileId, OpenFile>;

  struct Seen {
    // These two are as of the latest scan that found the file open. The first is a value of `read_by_scan_`.
    Reads read_by_then;
    OpenFile then;
    // How many times over the file has been read by the counters. Then come the bytes that were read in small
    // pieces by position, and those that the offsets show.
    double passes = 0;
    Bytes looked_up = 0;
    Bytes streamed = 0;
    // The most that was read from other files while it was last closed, and its passes by the end of that.
    Bytes between_uses = 0;
    double passes_at_opening = 0;
    bool is_open = true;
  };

  static OpenFiles open_files(int proc_root, const std::vector<pid_t>& pids,
                              const std::atomic<bool>& abandoned);
  void add_lookups(const OpenFiles& files);
  [[nodiscard]] Bytes reread_part(const Seen& seen) const;
  void take_in(const OpenFiles& files);
  void add_passes(const OpenFiles& files);

  PacedTask<Background<OpenFiles>> scan_{200};
  std::map<FileId, Seen> seen_;
  std::shared_ptr<OpenFileSearch> search_ = std::make_shared<OpenFileSearch>();
  PassingFiles passing_{search_};
  Nanos looked_at_ = 0;
  Reads at_look_;
  // What has been read since the latest scan began, and between that one and the one before.
  Reads since_scan_;
  Reads between_scans_;
  // All that had been read when the latest finished scan began.
  Reads read_by_scan_;
  Bytes touched_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::proc
