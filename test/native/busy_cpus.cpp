#include "core/proc/busy_cpus.hpp"

#include <doctest/doctest.h>

namespace jobgauge::proc {
namespace {

// Every fifth look finds `burst` threads ready on so many `cpus`, and the others find one. The job really
// uses `share` of the CPU time that this comes to.
std::int64_t fewest_for(int burst, int cpus, int looks = 100, double share = 1) {
  BusyCpus busy;
  for (int look = 0; look < looks; ++look) {
    const int threads = look % 5 == 0 ? burst : 1;
    for (int index = 0; index < threads; ++index) {
      Stat thread;
      thread.state = 'R';
      thread.cpu = index % cpus;
      busy.look_at(thread);
    }
    busy.end_look(kSecond, static_cast<Nanos>(share * std::min(threads, cpus) * kSecond));
  }
  return busy.fewest();
}

TEST_CASE("a job needs the CPUs of its bursts, and not those of its average") {
  // On six CPUs a fifth of the run takes a third longer, and on five it takes 60% longer.
  CHECK(fewest_for(8, 8) == 6);
  CHECK(fewest_for(8, 1) == 1);
}

TEST_CASE("bursts count only if several looks find them, and the CPU time bears them out") {
  CHECK(fewest_for(8, 8, 20) == 1);
  CHECK(fewest_for(2, 2) == 2);
  CHECK(fewest_for(2, 2, 100, 0.85) == 1);
}

}  // namespace
}  // namespace jobgauge::proc
