// memory.failcnt and memory.memsw.failcnt (v1)     memory.events (v2)
// 1834                                             high 0
//                                                  max 1834
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "core/cgroup/limit.hpp"
#include "core/os/control_file.hpp"

namespace jobgauge::cgroup {

// Counts the times that a cgroup has run into its limit. While it is full of cache its usage stands still,
// and this is the only cheap sign of growth.
class LimitHits {
 public:
  LimitHits(int folder, Version version, Bytes limit) {
    if (version == Version::kV2) {
      files_[0] = ControlFile(folder, "memory.events");
      return;
    }
    // The limit on memory and swap together is tried first, and is never the lower.
    const auto with_swap = CounterFile(folder, "memory.memsw.limit_in_bytes").read(parse_limit);
    if (with_swap.value_or(kUnlimited) != kUnlimited) files_[0] = ControlFile(folder, "memory.memsw.failcnt");
    if (with_swap != limit) files_[1] = ControlFile(folder, "memory.failcnt");
  }

  // Whether the count has risen since the last call. The answer is true when it cannot be known.
  bool has_risen() {
    std::optional<std::int64_t> total;
    for (const ControlFile& file : files_) {
      if (const auto count = file.read(sum_of_counts)) total = total.value_or(0) + *count;
    }
    return std::exchange(total_, total) != total || !total;
  }

 private:
  // Takes a bare number or lines of keys and numbers. Each is bounded so that the sum cannot overflow.
  static std::optional<std::int64_t> sum_of_counts(std::string_view text) {
    std::int64_t sum = 0;
    for_each_field(text, ' ', [&](std::string_view first, std::string_view rest) {
      sum += parse_number(rest.empty() ? first : rest).value_or(0) % (std::int64_t{1} << 48);
    });
    return sum;
  }

  std::array<ControlFile, 2> files_;
  std::optional<std::int64_t> total_;
};

}  // namespace jobgauge::cgroup
