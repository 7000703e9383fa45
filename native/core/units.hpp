#pragma once

#include <cstdint>
#include <limits>

namespace jobgauge {

using Bytes = std::int64_t;
constexpr Bytes kKiB = 1024;
constexpr Bytes kMiB = 1024 * kKiB;
constexpr Bytes kUnlimited = std::numeric_limits<Bytes>::max();

constexpr double ratio(Bytes part, Bytes whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}
constexpr Bytes share_of(Bytes bytes, Bytes part, Bytes whole) {
  return static_cast<Bytes>(ratio(part, whole) * static_cast<double>(bytes));
}

// A length of time, or an instant on CLOCK_MONOTONIC.
using Nanos = std::int64_t;
constexpr Nanos kMicrosecond = 1000;
constexpr Nanos kMillisecond = 1000 * kMicrosecond;
constexpr Nanos kSecond = 1000 * kMillisecond;
constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

constexpr double to_seconds(Nanos time) { return static_cast<double>(time) / kSecond; }

// Returns between half of `period` and all of it, by chance. Targets that were found together would otherwise
// keep doing their costly work together.
constexpr Nanos staggered(Nanos period, Nanos now) { return period - period / 2 / 1009 * (now % 1009); }

}  // namespace jobgauge
