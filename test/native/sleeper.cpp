#include "core/os/sleeper.hpp"

#include <doctest/doctest.h>

#include <thread>

#include "core/os/clock.hpp"

namespace jobgauge {
namespace {

TEST_CASE("a sleeper never wakes early, as deadlines fall in and out of step") {
  Sleeper sleeper;
  Nanos deadline = monotonic_now();
  for (const int steps : {1, 1, 1, 1, 1, 3, 1, 1, 1, 2, 2, 2, 2, 1, 5, 0, 0, 0, 1, 1, 1, 4}) {
    deadline += steps * kMillisecond;
    CHECK(!sleeper.sleep_until(deadline));
    CHECK(monotonic_now() >= deadline);
  }
}

TEST_CASE("each wake ends one sleep, whenever it comes") {
  constexpr int kWakes = 2000;
  Sleeper sleeper;
  Sleeper answer;
  std::thread waker([&] {
    for (int wake = 0; wake < kWakes; ++wake) {
      sleeper.wake();
      answer.sleep_until(kNever);
    }
  });
  Nanos deadline = monotonic_now();
  for (int woken = 0; woken < kWakes;) {
    // Fifty sleeps have evenly spaced deadlines, and the next fifty have none.
    deadline += 20 * kMicrosecond;
    if (!sleeper.sleep_until(woken % 100 < 50 ? deadline : kNever)) continue;
    ++woken;
    answer.wake();
  }
  waker.join();
  CHECK(!sleeper.sleep_until(monotonic_now() + kMillisecond));
}

}  // namespace
}  // namespace jobgauge
