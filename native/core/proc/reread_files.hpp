#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/io.hpp"

namespace jobgauge::proc {

// Finds the files that some processes read again and again, whoever is billed for the cache.
//
// The kernel counts reads by the process and not by the file. So what is read from the cache between two
// scans is spread over the large files that are open for reading, by their sizes. A file that has been closed
// and opened again is taken to have been read once meanwhile, at most.
//
// A database reads small pieces by their position, and may go over only a part of its file. That part is
// taken to be the most that such reads can have gone over many times. Where they were seen to miss the cache,
// it is also no more than what came from the disk, divided by the highest share of lookups that missed.
class RereadFiles {
 public:
  // Takes what a look at the processes has found, which is all that they have read so far.
  void note(Nanos now, int proc_root, const std::vector<pid_t>& pids, const Reads& reads);
  // Takes in the result of a scan. Returns whether there was one.
  bool update(Nanos now);

  // How much of the open files has been read about three times over.
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  // A file's device and inode.
  using FileId = std::pair<dev_t, std::uint64_t>;

  struct OpenFile {
    Bytes size = 0;
    // This is the sum over its descriptors.
    Bytes offset = 0;
  };
  using OpenFiles = std::map<FileId, OpenFile>;

  struct Seen {
    // These two are as of the latest scan that found the file open. The first is a value of `read_by_scan_`.
    Bytes read_by_then = 0;
    OpenFile then;
    // How many times over the file has been read, and how much of it in small pieces by position.
    double passes = 0;
    Bytes looked_up = 0;
    // The highest share of its lookups between two scans that went to the disk, since it last grew.
    double missed_share = 0;
  };

  static OpenFiles open_files(int proc_root, const std::vector<pid_t>& pids,
                              const std::atomic<bool>& abandoned);
  void add_lookups(const OpenFiles& files);
  [[nodiscard]] Bytes reread_part(const Seen& seen) const;
  void add_passes(const OpenFiles& files);

  // A scan is in the background because asking for a file's size can wait for a file server.
  PacedTask<Background<OpenFiles>> scan_{200};
  std::map<FileId, Seen> seen_;
  Reads at_look_;
  // What has been read since the latest scan began, and between that one and the one before.
  Reads since_scan_;
  Reads between_scans_;
  // All that had been read from the cache when the latest finished scan began.
  Bytes read_by_scan_ = 0;
  // All that had been read from disks by then.
  Bytes missed_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::proc
