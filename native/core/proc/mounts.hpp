// /proc/PID/mountinfo
//
//   212 30 0:51 / /scratch rw,relatime shared:9 - gpfs fs1 rw
#pragma once

#include <sys/sysmacros.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "core/os/read_file.hpp"
#include "core/proc/path.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {

struct MountEntry {
  std::optional<std::int64_t> id;
  dev_t device = 0;
  // This is without a subtype, so "fuse" for "fuse.sshfs".
  std::string_view type;
};

inline MountEntry parse_mount(std::string_view line) {
  const auto id = parse_number(take_until(line, ' '));
  take_until(line, ' ');
  const auto major = parse_number(take_until(line, ':')).value_or(0);
  const auto minor = parse_number(line).value_or(0);
  const size_t separator = line.find(" - ");
  line.remove_prefix(separator == std::string_view::npos ? line.size() : separator + 3);
  std::string_view whole_type = take_until(line, ' ');
  return {id, makedev(major, minor), take_until(whole_type, '.')};
}

// Calls `visit` for each mount that a process sees. Returns false if the process has gone.
template <typename Visit>
bool for_each_mount(int proc_root, pid_t pid, Visit visit) {
  const auto table = read_to_end(open_file(proc_root, pid, "mountinfo").descriptor());
  if (!table) return false;
  for (std::string_view rest = *table; !rest.empty();) visit(parse_mount(take_until(rest, '\n')));
  return true;
}

// Whether a device of the process's is a tmpfs, or nothing if the process has gone. The number of one passes
// to other mounts, so the answer is kept only for the life of the thread, which must be a background one.
inline std::optional<bool> is_tmpfs(int proc_root, pid_t pid, dev_t device) {
  thread_local std::map<dev_t, bool> known;
  if (major(device) != 0) return false;
  if (known.count(device) == 0) {
    bool found = false;
    const auto check = [&](const MountEntry& mount) {
      found |= mount.device == device && mount.type == "tmpfs";
    };
    if (!for_each_mount(proc_root, pid, check)) return std::nullopt;
    known[device] = found;
  }
  return known[device];
}

}  // namespace jobgauge::proc
