#include "core/cgroup/kernel_objects.hpp"

#include <doctest/doctest.h>

namespace jobgauge::cgroup {
namespace {

TEST_CASE("the kernel's growth is needed unless the host shows that it can be dropped") {
  KernelObjects objects;
  KernelObjects::Host host;
  objects.update(0, 5 * kMiB, 0, host);
  Bytes cache = 0;
  Bytes needed = 0;
  SUBCASE("nothing else has moved") { needed = 20 * kMiB; }
  SUBCASE("dentries have filled the holes in their slabs") { host.unused_dentries = 100'000; }
  SUBCASE("other slabs have grown") { host.reclaimable = 20 * kMiB; }
  SUBCASE("the host is dropping as much as is added") { host.slabs_scanned = 1; }
  SUBCASE("the cache has grown") { cache = 800 * kMiB; }
  objects.update(kSecond, 25 * kMiB, cache, host);
  CHECK(objects.bytes() == needed);
  objects.update(2 * kSecond, 5 * kMiB, cache, host);
  CHECK(objects.bytes() == 0);
}

TEST_CASE("slow growth in the counter's steps is judged as a whole") {
  const auto needed_with = [](std::int64_t dentries_a_second) {
    KernelObjects objects;
    for (std::int64_t second = 0; second <= 8000; ++second)
      objects.update(second * kSecond, second / 100 * 256 * kKiB, 0, {second * dentries_a_second});
    return objects.bytes();
  };
  CHECK(needed_with(10) == 0);
  CHECK(needed_with(0) == 20 * kMiB);
}

}  // namespace
}  // namespace jobgauge::cgroup
