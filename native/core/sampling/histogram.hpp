#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/units.hpp"

namespace jobgauge {

// Counts lengths of time in fixed memory. A quantile is right to within a sixteenth of its value, or 1 us.
class Histogram {
 public:
  void add(Nanos time) {
    ++counts_[std::min(bucket_of(std::max<Nanos>(time, 0) / kMicrosecond), counts_.size() - 1)];
    ++total_;
  }

  [[nodiscard]] std::optional<Nanos> quantile(double fraction) const {
    const auto rank =
        std::max<std::int64_t>(std::llround(std::ceil(fraction * static_cast<double>(total_))), 1);
    std::int64_t seen = 0;
    for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
      seen += counts_[bucket];
      if (seen >= rank) return (start_of(bucket) + start_of(bucket + 1)) * kMicrosecond / 2;
    }
    return std::nullopt;
  }

 private:
  // Each doubling is cut into this many buckets.
  static constexpr std::int64_t kSteps = 8;

  static size_t bucket_of(std::int64_t micros) {
    std::int64_t doublings = 0;
    for (; micros >= 2 * kSteps; micros /= 2) ++doublings;
    return static_cast<size_t>(doublings * kSteps + micros);
  }

  // The lowest time in a bucket, in microseconds.
  static std::int64_t start_of(size_t bucket) {
    const auto index = static_cast<std::int64_t>(bucket);
    return index < 2 * kSteps ? index : (kSteps + index % kSteps) << (index / kSteps - 1);
  }

  std::array<std::int64_t, 24 * kSteps> counts_{};
  std::int64_t total_ = 0;
};

}  // namespace jobgauge
