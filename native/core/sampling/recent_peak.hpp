#pragma once

#include <algorithm>
#include <array>

#include "core/target_reader.hpp"

namespace jobgauge {

// The highest memory in a sliding window. A peak stays for the whole window, and a twelfth longer at most.
class RecentPeak {
 public:
  struct Value {
    Bytes needed = 0;
    // The part of `needed` that was shared at that same instant.
    Bytes shared = 0;
    Bytes charged = 0;

    void raise(const Value& other) {
      if (other.needed > needed) shared = other.shared;
      needed = std::max(needed, other.needed);
      charged = std::max(charged, other.charged);
    }
  };

  explicit RecentPeak(Nanos window) : width_(std::max<Nanos>(window / (kSlots - 1), 1)) {}

  void add(Nanos now, const Reading& reading) {
    const Nanos number = now / width_;
    Slot& slot = slots_[number % kSlots];
    if (slot.number != number) slot = {number};
    latest_ = {reading.needed, reading.parts.shared, reading.charged.value_or(0)};
    slot.value.raise(latest_);
  }

  [[nodiscard]] Value at(Nanos now) const {
    Value highest = latest_;
    for (const Slot& slot : slots_) {
      if (now / width_ - slot.number < kSlots) highest.raise(slot.value);
    }
    return highest;
  }

 private:
  static constexpr Nanos kSlots = 13;
  struct Slot {
    Nanos number = 0;
    Value value;
  };

  Nanos width_;
  std::array<Slot, kSlots> slots_{};
  Value latest_;
};

}  // namespace jobgauge
