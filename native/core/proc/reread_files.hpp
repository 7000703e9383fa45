#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"

namespace jobgauge::proc {

// Finds the files that some processes read again and again, whoever is billed for the cache.
//
// The kernel counts reads by the process and not by the file. So what is read from the cache between two
// scans is spread over the large files that are open for reading, by their sizes. A file that has been closed
// and opened again is taken to have been read once meanwhile, at most.
class RereadFiles {
 public:
  // Takes what a look at the processes has found. `from_cache` is all that they have read from the cache.
  void note(Nanos now, int proc_root, const std::vector<pid_t>& pids, Bytes from_cache);
  // Takes in the result of a scan. Returns whether there was one.
  bool update(Nanos now);

  // The size of the open files that have been read about three times over.
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  // A file's device and inode.
  using FileId = std::pair<dev_t, std::uint64_t>;
  using Sizes = std::map<FileId, Bytes>;

  struct Seen {
    // How many times over the file has been read.
    double passes;
    // This is `read_by_scan_` as of the latest scan that found the file open.
    Bytes read_by_then;
  };

  static Sizes open_files(int proc_root, const std::vector<pid_t>& pids, const std::atomic<bool>& abandoned);

  // A scan is in the background because asking for a file's size can wait for a file server.
  PacedTask<Background<Sizes>> scan_{200};
  std::map<FileId, Seen> seen_;
  Bytes read_at_look_ = 0;
  // What has been read since the latest scan began, and between that one and the one before.
  Bytes read_since_scan_ = 0;
  Bytes read_between_scans_ = 0;
  // All that had been read when the latest finished scan began.
  Bytes read_by_scan_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::proc
