#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string_view>
#include <utility>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// A file's device and inode.
using FileId = std::pair<dev_t, std::uint64_t>;

struct FileInUse {
  FileId id;
  Bytes size = 0;
  // This is by the wall clock.
  Nanos modified_at = 0;
  // This is as the process sees it.
  std::string_view path;
};

// Calls `visit(descriptor's name, file)` for each regular file that a process has open for reading. Asking
// for a file's size can wait for a file server, so this is for a background thread.
template <typename Visit>
void for_each_file_in_use(int proc_root, pid_t pid, Visit visit) {
  // The files of this folder are needed memory already.
  static const dev_t in_memory = [] {
    struct stat folder {};
    (void)::stat("/dev/shm", &folder);
    return folder.st_dev;
  }();
  for_each_entry(proc_root, Path(pid, "fd").c_str(), DT_LNK, [&](int folder, const char* name) {
    std::array<char, PATH_MAX> path;
    const ssize_t length = readlinkat(folder, name, path.data(), path.size());
    if (length <= 0 || path[0] != '/') return;
    struct statx file {};
    constexpr unsigned kFields = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME;
    if (statx(folder, name, AT_STATX_DONT_SYNC, kFields, &file) != 0) return;
    const dev_t device = makedev(file.stx_dev_major, file.stx_dev_minor);
    if (!S_ISREG(file.stx_mode) || file.stx_size == 0 || device == in_memory) return;
    // The link's own mode says how the file was opened, unless it has just been closed.
    struct stat link {};
    if (fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) == 0 && (link.st_mode & S_IRUSR) == 0) return;
    const Nanos seconds = std::clamp<std::int64_t>(file.stx_mtime.tv_sec, 0, kNever / kSecond - 1);
    visit(name, FileInUse{{device, file.stx_ino},
                          static_cast<Bytes>(file.stx_size),
                          seconds * kSecond + file.stx_mtime.tv_nsec,
                          {path.data(), static_cast<size_t>(length)}});
  });
}

}  // namespace jobgauge::proc
