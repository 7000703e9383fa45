#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/target_reader.hpp"

namespace jobgauge {

// Finds the top of a climb in needed memory that has ended between two readings, as when a process exits at
// its largest. The watermark has it, if that has risen during the climb, and by no more than the climb could
// have gone on. A climb may have pauses, in which the job has no CPU.
class ClimbTop {
 public:
  // This comes just after each reading, and reads the watermark only when a climb has ended in a fall or in
  // an OOM kill.
  std::optional<Bytes> find(TargetReader& reader, Nanos now, bool has_had_kill = false) {
    const Reading& reading = reader.reading();
    const Step step{now,
                    std::max<Nanos>(now - last_.time, 1),
                    reading.needed,
                    reading.charged.value_or(0) - reading.needed,
                    reading.watermark.value_or(kUnlimited),
                    reading.lazy};
    const Step last = std::exchange(last_, step);
    const Bytes rise = step.needed - last.needed;
    if (now - ended_at_ > kLongestGap) unseen_ = 0;
    // Memory that is given back lazily stays charged, so the watermark goes on to follow the next climb.
    const bool has_given_back = step.lazy > last.lazy + kMiB;
    if (step.gap > kLongestGap || has_given_back) {
      climb_.reset();
    } else if (rise >= kMiB) {
      if (!climb_) climb_ = Climb{last, last, {last.unneeded, last.unneeded, last.unneeded}};
      climb_->go_on(step, rise);
    }
    if (!climb_) return std::nullopt;
    if (rise > -kMiB && !has_had_kill) {
      if (rise < kMiB && !climb_->is_paused_at(step)) climb_.reset();
      return std::nullopt;
    }
    const Climb climb = *std::exchange(climb_, std::nullopt);
    unseen_ = climb.unseen(reader.read_watermark().value_or(0), std::max(last.gap, step.gap));
    ended_at_ = now;
    return unseen_ > 0 ? std::optional(climb.top.needed + unseen_) : std::nullopt;
  }

  // A kill shows that a limit was reached, though no reading may have seen the climb to it. This comes after
  // `find`, and gives the height of that climb, as far as the watermark bears it out. `peak` is the highest
  // that is known.
  std::optional<Bytes> find_at_kill(TargetReader& reader, Bytes peak, Nanos now) {
    // No climb is higher than this between two readings, so a kill with more room was for want of the host's
    // memory.
    constexpr Bytes kHighestUnseen = 1024 * kMiB;
    const Reading& reading = reader.reading();
    const Bytes room = reader.snapshot(true).room();
    const Bytes under_watermark =
        reading.needed + reader.read_watermark().value_or(0) - reading.charged.value_or(0);
    const Bytes further = std::min(under_watermark - peak, room);
    if (unseen_ > 0 || room > kHighestUnseen || further < kMiB) return std::nullopt;
    unseen_ = further;
    ended_at_ = now;
    return peak + further;
  }

  // How far a climb that has just ended went on after its last reading. The fall that follows a kill can show
  // a few readings before the kill does.
  [[nodiscard]] Bytes unseen() const { return unseen_; }

 private:
  // The budget can leave gaps nearly this long. Over a longer one, a climb says too little of what came next.
  static constexpr Nanos kLongestGap = kSecond;
  static constexpr Nanos kLongestPause = 100 * kMillisecond;

  struct Step {
    Nanos time = 0;
    Nanos gap = 0;
    Bytes needed = 0;
    // What is charged and not needed. The two are read at different moments, so this can be far out.
    Bytes unneeded = 0;
    Bytes watermark = kUnlimited;
    Bytes lazy = 0;
  };

  struct Climb {
    Step foot;
    Step top;
    std::array<Bytes, 3> latest_unneeded;
    double fastest_bytes_per_nano = 0;

    void go_on(const Step& step, Bytes rise) {
      top = step;
      latest_unneeded = {latest_unneeded[1], latest_unneeded[2], step.unneeded};
      fastest_bytes_per_nano =
          std::max(fastest_bytes_per_nano, static_cast<double>(rise) / static_cast<double>(step.gap));
    }

    [[nodiscard]] Bytes median_unneeded() const {
      auto sorted = latest_unneeded;
      std::sort(sorted.begin(), sorted.end());
      return sorted[1];
    }

    // Once the cache has moved much, the watermark may be its doing.
    [[nodiscard]] bool has_cache_moved(Bytes unneeded) const {
      return std::abs(unneeded - foot.unneeded) > (top.needed - foot.needed) / 4;
    }

    [[nodiscard]] bool is_paused_at(const Step& step) const {
      return step.time - top.time <= kLongestPause && !has_cache_moved(step.unneeded);
    }

    [[nodiscard]] Bytes unseen(Bytes watermark, Nanos gap) const {
      if (watermark <= foot.watermark || has_cache_moved(median_unneeded())) return 0;
      // In a fast climb, needed memory is read later than usage, and can seem to be more than is charged.
      const Bytes unneeded = std::max(median_unneeded(), std::min<Bytes>(foot.unneeded, 0));
      const Bytes further = watermark - unneeded - top.needed;
      const auto reach = static_cast<Bytes>(3 * fastest_bytes_per_nano * static_cast<double>(gap));
      return further >= kMiB && further <= reach ? further : 0;
    }
  };

  Step last_;
  std::optional<Climb> climb_;
  Nanos ended_at_ = 0;
  Bytes unseen_ = 0;
};

}  // namespace jobgauge
