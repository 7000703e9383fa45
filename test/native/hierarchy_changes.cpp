// Cgroups that come and go, and how little is read while nothing changes.
#include <sys/resource.h>

#include <system_error>
#include <vector>

#include "core/cgroup/faults.hpp"
#include "mock_hierarchy.hpp"

namespace jobgauge::cgroup {
namespace {

TEST_EACH_VERSION(MockJob, "a folder without the memory controller is refused") {
  job.omit("memory.stat");
  CHECK_THROWS_AS(memory(), std::system_error);
}

TEST_EACH_VERSION(MockJob, "a new child is followed by the second tick after it takes memory") {
  job.add("first").heap(10);
  settle();
  job.stick_stat();
  job.add("second").add("task").heap(100);
  CHECK(tick(2) == 110);
}

TEST_EACH_VERSION(MockJob,
                  "page faults are counted while a parent's count lags, and after a child has gone") {
  MockGroup& task = job.add("step").add("task").faults(100);
  settle();
  FaultCounters counters(memory().root(), version, -1);
  job.stick_stat();
  task.faults(700);
  CHECK(counters.read().value_or(Faults{}).all == 700);
  job.stick_stat(false);
  task.remove();
  CHECK(counters.read().value_or(Faults{}).all == 700);
}

TEST_EACH_VERSION(MockJob, "a leaf that becomes a parent is replaced by its children within 5 ms") {
  MockGroup& leaf = job.add("step").heap(10);
  settle();
  job.stick_stat();
  leaf.stick_stat();
  MockGroup& task = leaf.heap(0).add("task");
  for (const Bytes heap : {20, 40, 60, 80}) {
    task.heap(heap);
    tick();
  }
  task.heap(100);
  CHECK(tick() == 100);
}

TEST_EACH_VERSION(MockJob, "a child that is made again under the same name is read afresh") {
  MockGroup& first = job.add("step").heap(10);
  settle();
  job.stick_stat();
  first.remove();
  job.add("step").heap(70);
  CHECK(tick() == 70);
}

TEST_CASE_FIXTURE(MockJobV2,
                  "a child without the memory controller is followed within a second of getting it") {
  MockGroup& step = job.add("step").heap(10);
  step.omit("memory.stat");
  CHECK(settle() == 10);
  CHECK(!memory().truncated());

  job.stick_stat();
  step.omit("nothing");
  step.heap(90);
  now += kSecond;
  CHECK(tick() == 90);
}

TEST_EACH_VERSION(MockJob, "2,048 cgroups are followed, and the memory of any more is still counted") {
  // The usual soft limit is too low for so many.
  rlimit descriptors{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &descriptors) == 0);
  descriptors.rlim_cur = descriptors.rlim_max;
  REQUIRE(setrlimit(RLIMIT_NOFILE, &descriptors) == 0);

  std::vector<MockGroup*> steps(2047);
  for (size_t index = 0; index < steps.size(); ++index) steps[index] = &job.add(std::to_string(index));
  steps.front()->heap(1);
  steps.back()->heap(10);
  CHECK(mark() == 11);
  CHECK(!memory().truncated());

  MockGroup& extra = job.add("extra").heap(100);
  CHECK(mark() == 111);
  CHECK(memory().truncated());

  // Once there is room, the extra one is followed and no longer depends on the parent's memory.stat.
  steps[0]->remove();
  mark();
  job.stick_stat();
  extra.heap(200);
  now += kSecond;
  CHECK(tick() == 210);
}

TEST_EACH_VERSION(MockJob, "cgroups for which there are no descriptors are reported, and still counted") {
  for (int index = 0; index < 100; ++index) job.add(std::to_string(index)).heap(2);
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit few{64, usual.rlim_max};
  Hierarchy& hierarchy = memory();
  REQUIRE(setrlimit(RLIMIT_NOFILE, &few) == 0);
  const bool is_there = hierarchy.read(now, Depth::kExact);
  REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
  CHECK(is_there);
  CHECK(in_mib(hierarchy.needed()) == 200);
  CHECK(hierarchy.truncated());
}

TEST_EACH_VERSION(MockJob, "a removed job reads as gone at every depth, and keeps its last figure") {
  job.add("step").heap(100);
  settle();
  job.remove();
  CHECK(!memory().is_at_rest());
  for (const Depth depth : {Depth::kGlance, Depth::kTick, Depth::kExact}) {
    CHECK(!memory().read(now += kMillisecond, depth));
    CHECK(in_mib(memory().needed()) == 100);
  }
}

TEST_EACH_VERSION(MockJob, "a job that is removed while a step is at its limit can still be asked about") {
  job.add("step").limit(100).heap(20).cache(80);
  settle();
  job.remove();
  REQUIRE(!memory().read(now += kMillisecond, Depth::kTick));
  CHECK(!memory().is_at_rest());
  CHECK(memory().snapshot_now().limit == kUnlimited);
}

TEST_EACH_VERSION(MockJob, "a job is at rest until its usage moves, and asking changes no figure") {
  MockGroup& step = job.limit(1000).add("step").heap(100);
  CHECK(!memory().is_at_rest());
  settle();
  CHECK(memory().is_at_rest());

  step.heap(101);
  CHECK(!memory().is_at_rest());
  CHECK(in_mib(memory().usage()) == 100);
  tick();
  // The pages may not all have shown in memory.stat yet, however often it is asked.
  CHECK(!memory().is_at_rest());
  CHECK(!memory().is_at_rest());
  tick();
  CHECK(memory().is_at_rest());
  step.heap(100);
  CHECK(!memory().is_at_rest());
}

TEST_EACH_VERSION(MockJob, "a job is not at rest while a parent's growth is unaccounted for") {
  job.add("step").heap(10);
  settle();
  job.heap(100);
  tick();
  CHECK(!memory().is_at_rest());
}

TEST_EACH_VERSION(MockJob,
                  "refreshes come every 50 ms while memory moves, and every 500 ms while it does not") {
  const auto refreshes_in_a_second = [&](Bytes growth) {
    int count = 0;
    for (Bytes step = 1; step <= 100; ++step) {
      job.heap(10 + step * growth);
      now += 9 * kMillisecond;
      tick();
      count += memory().refreshed_at() == now ? 1 : 0;
    }
    return count;
  };
  job.heap(10);
  settle();
  mark();
  CHECK(refreshes_in_a_second(0) == 2);
  mark();
  CHECK(refreshes_in_a_second(1) == 20);
}

TEST_EACH_VERSION(MockJob, "a reading of memory alone is fresh, and does not refresh for the clock's sake") {
  job.heap(10);
  settle();
  const Nanos refreshed_at = memory().refreshed_at();
  now += 5 * kSecond;
  job.heap(50);
  CHECK(read(Depth::kGlance) == 50);
  CHECK(memory().refreshed_at() == refreshed_at);
}

}  // namespace
}  // namespace jobgauge::cgroup
