#pragma once

#include <sys/types.h>

#include <map>
#include <utility>
#include <vector>

#include "core/os/abandonment.hpp"
#include "core/proc/async_io.hpp"
#include "core/proc/io.hpp"
#include "core/proc/open_files.hpp"

namespace jobgauge::proc {

// The files of 64 KiB or more that some processes have open at one moment, and the counters of those
// processes. A file that is in a tmpfs or is opened for direct I/O takes no cache, and is not in `files`.
struct OpenFileScan {
  struct File {
    Bytes size = 0;
    // Each process that has it open for reading, with its offset.
    std::map<pid_t, Bytes> readers;
    // The processes that have it open for writing at other than its end, if it has just been modified.
    std::vector<pid_t> rewriters;
  };

  // How far a process has come through a file in a tmpfs.
  struct TmpfsReader {
    Bytes size = 0;
    Bytes offset = 0;
  };

  struct Holder {
    Traffic traffic;
    // This leaves out its children.
    Traffic of_threads;
    // Whether it has a socket, or a pipe that one of the processes writes to, so that its reads may be of no
    // file.
    bool is_fed = false;
    bool has_aio = false;
    // This is read only if it has that or an io_uring.
    Nanos system_time = 0;
  };

  // This is for a background thread.
  static OpenFileScan of(int proc_root, const std::vector<pid_t>& pids, const Abandonment& abandoned);

  std::map<FileId, File> files;
  std::map<pid_t, Holder> holders;
  RingCounts rings;
  std::map<std::pair<pid_t, FileId>, TmpfsReader> in_tmpfs;
  Nanos began_at = 0;
};

}  // namespace jobgauge::proc
