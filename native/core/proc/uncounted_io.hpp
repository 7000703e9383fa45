// /proc/PID/fdinfo/3
//
//   pos:    4096
//   flags:  0100002
//   mnt_id: 212
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "core/proc/io.hpp"

namespace jobgauge::proc {

// Estimates the I/O on file systems for which the kernel counts none, such as GPFS, BeeGFS and all that use
// FUSE.
//
// The kernel does count the bytes of each process's calls, but those include pipes and cached local files.
// The descriptors of the process tell which part was for such a file system. No file server is asked.
class UncountedIo {
 public:
  struct OpenFile {
    int number = 0;
    std::int64_t mount = 0;
    int access = 0;
    Bytes offset = 0;
  };

  // Some bytes of calls, and the part of them that was for such a file system.
  struct Split {
    Bytes whole = 0;
    Bytes part = 0;

    [[nodiscard]] Bytes part_of(Bytes bytes) const;
  };

  // What is remembered of one process. Each pair is for reading and then for writing.
  struct Trail {
    std::int64_t looks = 0;
    std::vector<OpenFile> files;
    std::array<Split, 2> own;
    std::array<Split, 2> of_departed;

    void inherit(const Trail& child);
  };

  explicit UncountedIo(int proc_root) : proc_root_(proc_root) {}

  // Takes what a process's counters have gained, and returns the I/O that the gain lacks. The gain includes
  // the last calls of its children, which are taken to have gone where their earlier ones did.
  IoBytes estimate(pid_t pid, Trail& trail, const IoBytes& gain, bool is_mostly_its_own);

 private:
  enum class Mount { kUncounted, kOther, kPipesOrSockets };

  // What the descriptors show of one direction since they were last read.
  struct Evidence {
    // How far the offsets in such files have moved.
    Bytes advance = 0;
    // Whether the process has opened such a file itself, and has no pipe, socket or other file in use.
    bool has_no_other_use = false;
    // Whether it has finished with such a file, whose last offset was not seen.
    bool has_closed_one = false;
  };

  Evidence compare(pid_t pid, const std::vector<OpenFile>& before, const std::vector<OpenFile>& files,
                   int access);
  [[nodiscard]] std::vector<OpenFile> open_files(pid_t pid) const;
  Mount kind_of(const OpenFile& file, pid_t pid);

  int proc_root_;
  // The number of a mount is unique on the host, whichever namespace it is in.
  std::map<std::int64_t, Mount> mounts_;
};

}  // namespace jobgauge::proc
