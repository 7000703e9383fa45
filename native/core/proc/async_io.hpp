// /proc/PID/fdinfo/5, for an io_uring. It has the count of finished operations from Linux 5.16. Newer kernels
// give nothing after the inode while the ring is busy.
//
//   ino:       450385
//   CqTail:    1200
//   UserFiles: 0
//
// What a process reads through io_uring or Linux AIO is in none of its counts of calls and bytes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/proc/mappings.hpp"
#include "core/proc/path.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {

// The count of each ring by its inode, so that one which forks share counts once. A count wraps around, and a
// busy ring has none.
using RingCounts = std::map<std::int64_t, std::optional<std::uint32_t>>;

// Gives nothing on a kernel that has no count.
inline std::optional<RingCounts> parse_ring(std::string_view fdinfo) {
  const auto inode = find_field(fdinfo, "ino", ':');
  const auto finished = find_field(fdinfo, "CqTail", ':');
  if (!inode || (!finished && find_field(fdinfo, "UserFiles", ':'))) return std::nullopt;
  return RingCounts{{*inode, finished}};
}

// Gives how many operations have finished between two counts, or nothing if a ring was busy at either.
inline std::optional<std::int64_t> operations_between(const RingCounts& before, const RingCounts& after) {
  std::int64_t operations = 0;
  for (const auto& [inode, count] : after) {
    const auto known = before.find(inode);
    const auto earlier = known == before.end() ? 0U : known->second;
    if (!count || !earlier) return std::nullopt;
    operations += *count - *earlier;
  }
  return operations;
}

// Most hosts have no context of Linux AIO at all.
inline bool host_uses_aio(int proc_root) { return CounterFile(proc_root, "sys/fs/aio-nr").read_number() > 0; }

// A context has no descriptor, and shows only as a mapping.
inline bool has_aio_context(int proc_root, pid_t pid) {
  return read_maps(proc_root, pid).find(" /[aio] (deleted)\n") != std::string::npos;
}

}  // namespace jobgauge::proc
