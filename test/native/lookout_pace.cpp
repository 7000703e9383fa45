#include "core/proc/lookout_pace.hpp"

#include <doctest/doctest.h>

namespace jobgauge::proc {
namespace {

int looks_within(Nanos time, Nanos cost, bool is_promising) {
  LookoutPace pace;
  int looks = 0;
  for (Nanos now = 0; now < time; now += pace.pause_after(cost, is_promising, 1)) ++looks;
  return looks;
}

TEST_CASE("a search gets dozens of looks to show promise, though each of them is dear") {
  CHECK(looks_within(5 * kSecond, 3 * kMillisecond, false) >= 30);
}

TEST_CASE("over an hour, looking takes a thousandth of a core") {
  constexpr Nanos kHour = 3600 * kSecond;
  for (const bool is_promising : {false, true}) {
    for (const Nanos cost : {kMillisecond / 10, 3 * kMillisecond})
      CHECK(looks_within(kHour, cost, is_promising) * cost < kHour / 1000 + 160 * kMillisecond);
  }
}

TEST_CASE("a search that shows no promise keeps most of its early looks for when it does") {
  constexpr Nanos kCost = kMillisecond / 10;
  CHECK(looks_within(8 * kSecond, kCost, false) < looks_within(8 * kSecond, kCost, true) / 10);
}

}  // namespace
}  // namespace jobgauge::proc
