#include <doctest/doctest.h>

#include "core/proc/waits.hpp"

namespace jobgauge::proc {
namespace {

// Gives the share of 100 looks, each a second apart, that is taken for a wait.
template <typename LookAt>
double share_waited(LookAt look_at) {
  DiskWait wait;
  for (int index = 0; index < 100; ++index) wait.add(look_at(index));
  return to_seconds(wait.total()) / 100;
}

TEST_CASE("a wait for disks counts once, whether the looks find it or hide it") {
  const auto seen = [](int index) { return DiskWait::Look{kSecond, kSecond / 2, index % 2 == 0, true}; };
  const auto hidden = [](int) { return DiskWait::Look{kSecond, kSecond / 2, false, true}; };
  CHECK(share_waited(seen) == doctest::Approx(0.5));
  CHECK(share_waited(hidden) == doctest::Approx(0.49));
}

TEST_CASE("a job that uses a disk is not waiting for it while it sleeps or queues") {
  const auto sleeps = [](int index) { return DiskWait::Look{kSecond, kSecond / 2, false, index % 3 != 0}; };
  // The kernel counts a part of each even look's time at the next.
  const auto queues = [](int index) {
    return DiskWait::Look{kSecond, kSecond + (index % 2 == 0 ? -50 : 50) * kMillisecond, false, true};
  };
  CHECK(share_waited(sleeps) == 0);
  CHECK(share_waited(queues) == 0);
}

}  // namespace
}  // namespace jobgauge::proc
