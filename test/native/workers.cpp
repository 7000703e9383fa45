#include "core/proc/workers.hpp"

#include <doctest/doctest.h>

#include "core/proc/accounts.hpp"

namespace jobgauge::proc {
namespace {

const Account kMake;
const Account kTask;
const Account kTool;

Workers::Member started(pid_t pid, pid_t parent, const Account& program, Bytes heap, Bytes peak = 0) {
  return {pid, parent, &program, heap, heap, peak, 0};
}

Workers::Member forked(pid_t pid, Bytes heap, Bytes peak = 0) {
  return {pid, 1, &kMake, heap, 0, peak, heap};
}

TEST_CASE("of workers that peak in turn, one more is taken to meet the others") {
  Workers workers;
  const auto make = started(1, 0, kMake, 5);
  workers.look({make, started(2, 1, kTask, 100), started(3, 1, kTask, 10), started(4, 1, kTask, 10)}, 125);
  CHECK(workers.with_one_more_peak() == 125);
  // The peak of 4 came between two looks.
  workers.look({make, started(5, 1, kTask, 10), started(3, 1, kTask, 90), started(4, 1, kTask, 10, 80)}, 115);
  CHECK(workers.with_one_more_peak() == 115 + 80);
}

TEST_CASE("a worker stands for its descendants, whatever they are called") {
  Workers workers;
  const auto make = started(1, 0, kMake, 5);
  const auto first = started(2, 1, kTask, 1);
  const auto second = started(3, 1, kTask, 1);
  workers.look({make, first, second, started(4, 2, kTool, 100)}, 107);
  workers.look({make, first, second, started(5, 3, kMake, 60), started(6, 3, kTool, 40)}, 107);
  CHECK(workers.with_one_more_peak() == 207);
}

TEST_CASE("one large worker, different programs and tasks that follow each other add nothing") {
  Workers workers;
  const auto make = started(1, 0, kMake, 5);
  workers.look({make, started(2, 1, kTask, 100), started(3, 1, kTask, 10), started(4, 1, kTool, 1)}, 116);
  workers.look({make, started(2, 1, kTask, 10), started(3, 1, kTask, 10), started(4, 1, kTool, 1)}, 26);
  workers.look({make, started(4, 1, kTool, 100)}, 105);
  workers.look({make, started(5, 1, kTask, 100)}, 105);
  workers.look({make, started(6, 1, kTask, 100)}, 105);
  CHECK(workers.with_one_more_peak() == 116);
}

TEST_CASE("what a worker has freed since the target was read does not count twice") {
  Workers workers;
  const auto make = started(1, 0, kMake, 5);
  workers.look({make, started(2, 1, kTask, 100), started(3, 1, kTask, 10)}, 115);
  SUBCASE("after a look that found it exiting") {
    workers.look({make, started(2, 1, kTask, 10), started(3, 1, kTask, 10)}, 0);
  }
  SUBCASE("at once") {}
  workers.look({make, started(2, 1, kTask, 10), started(3, 1, kTask, 10)}, 90);
  workers.look({make, started(2, 1, kTask, 10), started(3, 1, kTask, 10)}, 60);
  CHECK(workers.with_one_more_peak() == 115);
}

TEST_CASE("what forks share with their parent is no peak of theirs, even when an exec drops it") {
  Workers workers;
  const auto parent = started(1, 0, kMake, 1000);
  workers.look({parent, forked(2, 1000), forked(3, 1000)}, 1000);
  workers.look({parent, forked(2, 1), forked(4, 0)}, 1001);
  CHECK(workers.with_one_more_peak() == 1001);
  workers.look({parent, forked(5, 1100), forked(6, 1000, 1100)}, 1100);
  CHECK(workers.with_one_more_peak() == 1200);
}

// Two threads that have each used `busy` of every interval take 100 MiB in these turns, and free it.
Bytes shortfall_after(std::initializer_list<size_t> turns, Nanos busy) {
  ThreadBursts bursts;
  std::vector<ThreadBursts::Counts> threads{{1}, {2}};
  for (const size_t turn : turns) {
    bursts.look(0, threads);
    threads[turn].faults += 100;
    threads[turn].cpu += kSecond;
    threads[1 - turn].cpu += busy;
    bursts.look(100 * kMiB, threads);
  }
  return bursts.shortfall(100 * kMiB);
}

TEST_CASE("threads may peak together only if they run together, and each has had peaks") {
  CHECK(shortfall_after({0, 1, 0}, kSecond) == 100 * kMiB);
  CHECK(shortfall_after({0, 1, 0}, 0) == 0);
  CHECK(shortfall_after({0, 0, 0}, kSecond) == 0);
}

}  // namespace
}  // namespace jobgauge::proc
