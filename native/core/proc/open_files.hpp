#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/os/folder.hpp"
#include "core/proc/mounts.hpp"
#include "core/proc/path.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// A file's device and inode.
using FileId = std::pair<dev_t, std::uint64_t>;

// A file, and the number of a piece of it.
using PieceId = std::pair<FileId, std::int64_t>;

struct FileInUse {
  FileId id;
  Bytes size = 0;
  // This is by the wall clock.
  Nanos modified_at = 0;
  // This is as the process sees it.
  std::string_view path;
  // Such a file takes no room in the cache. It is needed memory already.
  bool is_in_tmpfs = false;
  // Where `size` is that of a piece, these are its number and the size of the whole file.
  std::int64_t piece = 0;
  Bytes whole_size = size;
  // Its number in /proc/PID/fd, if it is open.
  std::optional<int> descriptor;
};

// Asking can wait for a file server, so this and all that call it are for a background thread.
inline std::optional<struct statx> stat_of(int folder, const char* name) {
  struct statx file {};
  constexpr unsigned kFields = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME;
  return statx(folder, name, AT_STATX_DONT_SYNC, kFields, &file) == 0 ? std::optional(file) : std::nullopt;
}

// Gives nothing unless it is a regular file with something in it.
inline std::optional<FileInUse> describe_file(int proc_root, pid_t pid, const struct statx& file,
                                              std::string_view path) {
  const dev_t device = makedev(file.stx_dev_major, file.stx_dev_minor);
  if (!S_ISREG(file.stx_mode) || file.stx_size == 0) return std::nullopt;
  const auto is_in_tmpfs = is_tmpfs(proc_root, pid, device);
  if (!is_in_tmpfs) return std::nullopt;
  const Nanos seconds = std::clamp<std::int64_t>(file.stx_mtime.tv_sec, 0, kNever / kSecond - 1);
  const auto size = static_cast<Bytes>(std::min<std::uint64_t>(file.stx_size, std::uint64_t{1} << 46));
  return FileInUse{
      {device, file.stx_ino}, size, seconds * kSecond + file.stx_mtime.tv_nsec, path, *is_in_tmpfs};
}

inline bool is_file_path(std::string_view path) {
  return path.rfind('/', 0) == 0 && path.rfind("/memfd:", 0) != 0;
}

// The process need not have the file open.
inline std::optional<FileInUse> describe_path(int proc_root, pid_t pid, std::string_view path) {
  const std::string in_root = Path(pid, "root").c_str() + std::string(path);
  const auto file = is_file_path(path) ? stat_of(proc_root, in_root.c_str()) : std::nullopt;
  return file ? describe_file(proc_root, pid, *file, path) : std::nullopt;
}

// An entry of /proc/PID/fd. Its target is a path, or like "pipe:[9030443]".
struct OpenDescriptor {
  int number = 0;
  int folder = -1;
  const char* name = nullptr;
  std::string_view target;

  // A file that has just been closed is still found by its path.
  [[nodiscard]] std::optional<FileInUse> describe(int proc_root, pid_t pid) const {
    if (!is_file_path(target)) return std::nullopt;
    const auto file = stat_of(folder, name);
    return file ? describe_file(proc_root, pid, *file, target) : describe_path(proc_root, pid, target);
  }

  // The link's own mode says how the file was opened, unless it has just been closed.
  [[nodiscard]] bool is_for_reading() const {
    struct stat link {};
    return fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) != 0 || (link.st_mode & S_IRUSR) != 0;
  }
};

struct Position {
  Bytes offset = 0;
  int flags = 0;
  std::int64_t mount = 0;
};

inline std::optional<Position> parse_position(std::string_view fdinfo) {
  const auto offset = find_field(fdinfo, "pos", ':');
  if (!offset) return std::nullopt;
  // The flags are in octal.
  const std::int64_t digits = find_field(fdinfo, "flags", ':').value_or(0);
  int flags = 0;
  for (std::int64_t shift = 0, rest = digits; shift < 24; shift += 3, rest /= 10)
    flags |= static_cast<int>(rest % 10 << shift);
  return Position{*offset, flags, find_field(fdinfo, "mnt_id", ':').value_or(0)};
}

inline CounterFile open_info(int proc_root, pid_t pid, int descriptor) {
  return open_file(proc_root, pid, ("fdinfo/" + std::to_string(descriptor)).c_str());
}

// A file that has been closed meanwhile was most likely being read.
inline Position position_of(int proc_root, pid_t pid, int descriptor) {
  return open_info(proc_root, pid, descriptor).read(parse_position).value_or(Position{});
}

// A file that is open for some microseconds would have to be so both for the list and for its link. It has
// the lowest free number, so that one is tried too.
template <typename Visit>
void for_each_descriptor(int proc_root, pid_t pid, Visit visit) {
  const auto visit_link = [&](int number, int folder, const char* name) {
    std::array<char, PATH_MAX> target;
    const ssize_t length = readlinkat(folder, name, target.data(), target.size());
    if (length > 0) visit(OpenDescriptor{number, folder, name, {target.data(), static_cast<size_t>(length)}});
  };
  int lowest_free = 0;
  for_each_entry(proc_root, Path(pid, "fd").c_str(), DT_LNK, [&](int folder, const char* name) {
    const auto number = static_cast<int>(parse_number(name).value_or(0));
    if (number == lowest_free) ++lowest_free;
    visit_link(number, folder, name);
  });
  visit_link(lowest_free, proc_root, Path(pid, ("fd/" + std::to_string(lowest_free)).c_str()).c_str());
}

}  // namespace jobgauge::proc
