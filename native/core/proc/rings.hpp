// /proc/PID/fdinfo/5, for an io_uring. It has the count of finished operations from Linux 5.16. Newer kernels
// give nothing after the inode while the ring is busy.
//
//   ino:       450385
//   CqTail:    1200
//   UserFiles: 0
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include "core/os/counter_file.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {

// The count of each ring by its inode, so that one which forks share counts once. A count wraps around.
using RingCounts = std::map<std::int64_t, std::uint32_t>;

struct RingInfo {
  bool is_busy = false;
  // This is empty if the ring is busy, or if the kernel gives no count.
  RingCounts counts;
};

inline std::optional<RingInfo> parse_ring(std::string_view fdinfo) {
  const auto inode = find_field(fdinfo, "ino", ':');
  const auto finished = find_field(fdinfo, "CqTail", ':');
  if (!inode) return std::nullopt;
  if (!finished) return RingInfo{!find_field(fdinfo, "UserFiles", ':'), {}};
  return RingInfo{false, {{*inode, static_cast<std::uint32_t>(*finished)}}};
}

// Large reads keep a ring busy nearly all the time, so this tries for about a tenth of a second.
inline RingCounts read_ring(const CounterFile& fdinfo) {
  for (int tries = 0; tries < 1000; ++tries) {
    const RingInfo info = fdinfo.read(parse_ring).value_or(RingInfo{});
    if (!info.is_busy) return info.counts;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return {};
}

// Follows the operations of io_uring, which are in none of a process's counts of calls and bytes.
class Rings {
 public:
  // Returns how many have finished since each ring was last counted.
  std::int64_t take_in(const RingCounts& counts) {
    std::int64_t gain = 0;
    for (const auto& [inode, count] : counts) gain += count - std::exchange(latest_[inode], count);
    if (latest_.size() > counts.size() + kMostGone) latest_ = counts;
    return gain;
  }

 private:
  static constexpr size_t kMostGone = 1024;

  RingCounts latest_;
};

}  // namespace jobgauge::proc
