#include "core/cgroup/hierarchy.hpp"

#include <doctest/doctest.h>

#include "mock_cgroup.hpp"

namespace jobgauge::cgroup {
namespace {

// A job that has just fallen from a peak of 200 MiB, and is growing again.
struct Sawtooth {
  MockCgroup files{"sawtooth"};
  Hierarchy memory{files.folder(), Version::kV2};
  Nanos now = 10 * kSecond;

  Sawtooth() {
    for (const Bytes heap : {100, 200, 100, 110}) tick(heap, 0);
  }

  // All in MiB.
  Bytes tick(Bytes heap, Bytes cache, Depth depth = Depth::kTick) {
    files.hold(heap * kMiB, cache * kMiB);
    REQUIRE(memory.read(now += kMillisecond, depth));
    return memory.needed() / kMiB;
  }
};

TEST_CASE_FIXTURE(Sawtooth, "below a recent peak, cache passes for needed memory for two periods at most") {
  CHECK(tick(110, 1) == 111);
  for (Bytes cache = 2; cache < 10; ++cache) CHECK(tick(110, cache) < 115);
  for (Bytes cache = 10; cache < 30; ++cache) CHECK(tick(110, cache + 1) == 110);
}

TEST_CASE_FIXTURE(Sawtooth, "cache never sets a peak") { CHECK(tick(110, 100) == 110); }

TEST_CASE_FIXTURE(Sawtooth, "nor that of a phase which follows a larger one") {
  tick(120, 0, Depth::kExact);
  CHECK(tick(120, 5) == 120);
}

}  // namespace
}  // namespace jobgauge::cgroup
