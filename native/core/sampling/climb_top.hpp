#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/target_reader.hpp"

namespace jobgauge {

// Finds the top of a climb in needed memory that has ended between two readings, as when a process exits at
// its largest. The watermark has it, if that has risen, and by no more than the climb could have gone on.
class ClimbTop {
 public:
  // This comes just after each reading, and reads the watermark only when a climb has slackened.
  std::optional<Bytes> find(TargetReader& reader, Nanos now) {
    const Reading& reading = reader.reading();
    const Step step{now, reading.needed, reading.charged.value_or(0), reading.watermark.value_or(kUnlimited)};
    const Step last = std::exchange(last_, step);
    const Nanos gap = std::max<Nanos>(now - last.time, 1);
    const Bytes rise = step.needed - last.needed;
    const bool is_climb = gap <= kLongestGap && rise >= kMiB && rise >= (step.charged - last.charged) / 4 * 3;
    const double rate =
        std::exchange(rate_, is_climb ? static_cast<double>(rise) / static_cast<double>(gap) : 0);
    const auto expected = static_cast<Bytes>(rate * static_cast<double>(gap));
    if (expected == 0 || gap > kLongestGap || rise >= expected / 2) return std::nullopt;

    const Bytes watermark = reader.read_watermark().value_or(0);
    const Bytes further = watermark - last.charged;
    const bool is_unseen =
        watermark > last.watermark && watermark - std::max(last.charged, step.charged) >= kMiB;
    return is_unseen && further <= 3 * expected ? std::optional(last.needed + further) : std::nullopt;
  }

 private:
  // The budget can leave gaps nearly this long. Over a longer one, a climb says too little of what came next.
  static constexpr Nanos kLongestGap = kSecond;

  struct Step {
    Nanos time = 0;
    Bytes needed = 0;
    Bytes charged = 0;
    Bytes watermark = kUnlimited;
  };

  Step last_;
  // Bytes per nanosecond over the latest step, or 0 if that was no climb.
  double rate_ = 0;
};

}  // namespace jobgauge
