// Needed memory: the sum of the leaves, the remainder, and the estimate between reads of memory.stat.
#include "mock_hierarchy.hpp"

namespace jobgauge::cgroup {
namespace {

TEST_EACH_VERSION(MockJob, "needed memory is heap and shared memory, and usage has the cache too") {
  job.heap(100).shared(20).cache(300);
  CHECK(tick() == 120);
  CHECK(in_mib(memory().usage()) == 420);
  CHECK(in_mib(memory().parts().heap) == 100);
  CHECK(in_mib(memory().parts().shared) == 20);
  CHECK(in_mib(memory().parts().cache) == 300);
}

TEST_CASE_FIXTURE(MockJobV1, "swap is needed, whether a leaf or a parent has it") {
  job.swapped(7).add("step").heap(100).swapped(30);
  CHECK(tick() == 137);
}

TEST_CASE_FIXTURE(MockJobV2, "the kernel's memory is needed") {
  job.add("step").heap(100).kernel(30);
  CHECK(tick() == 130);
}

TEST_EACH_VERSION(MockJob,
                  "on a host with many CPUs, usage bounds what a leaf's memory.stat does not show yet") {
  stat_lag = 64;
  MockGroup& task = job.add("task").heap(10);
  CHECK(settle() == 10);
  task.stick_stat();
  SUBCASE("a rise counts until it is undone") {
    task.heap(50);
    CHECK(tick() == 50);
    task.heap(10);
    CHECK(tick() == 10);
  }
  SUBCASE("it counts no further than the file can lag, and no longer than it does") {
    task.cache(500);
    CHECK(tick() == 74);
    task.stick_stat(false);
    CHECK(tick() == 10);
  }
  SUBCASE("it does not count while the job streams files") {
    task.cache(100).stick_stat(false);
    settle();
    task.stick_stat();
    task.cache(140);
    CHECK(tick() == 10);
  }
}

TEST_CASE_FIXTURE(MockJobV2, "the limit to work within is the lower of memory.high and memory.max") {
  job.limit(400);
  user.high(300);
  tick();
  CHECK(in_mib(memory().working_limit()) == 300);
  CHECK(in_mib(memory().limit()) == 400);
}

TEST_EACH_VERSION(MockJob, "a spike of one tick is seen in full while the parents' memory.stat is stuck") {
  MockGroup& step = job.add("step");
  MockGroup& task = step.add("task_0").heap(10);
  step.add("task_1").heap(20);
  job.add("batch").heap(5);
  REQUIRE(settle() == 35);
  job.stick_stat();
  step.stick_stat();

  task.heap(210);
  CHECK(tick() == 235);
  task.heap(10);
  CHECK(tick() == 35);
  task.heap(110);
  CHECK(mark() == 135);
}

TEST_EACH_VERSION(MockJob, "a parent that is stuck at a spike adds nothing once the spike is over") {
  MockGroup& step = job.add("step").heap(200).shared(50).cache(30);
  REQUIRE(settle() == 250);
  job.stick_stat();
  step.heap(10).shared(0).cache(0);
  CHECK(mark() == 10);
  CHECK(memory().parts().shared == 0);
  CHECK(memory().parts().cache == 0);
}

TEST_EACH_VERSION(MockJob, "an idle leaf that wakes is seen at once beside a busy one") {
  MockGroup& busy = job.add("busy");
  MockGroup& idle = job.add("idle").heap(10);
  settle();
  for (const Bytes heap : {10, 20, 30}) {
    busy.heap(heap);
    CHECK(tick() == 10 + heap);
  }
  busy.heap(40);
  idle.heap(12);
  CHECK(tick() == 52);
}

TEST_EACH_VERSION(MockJob,
                  "pages that are charged before memory.stat shows them are found on the next tick") {
  job.heap(10);
  settle();
  job.stick_stat();
  job.heap(60);
  REQUIRE(tick() == 10);
  job.stick_stat(false);
  CHECK(tick() == 60);
}

TEST_EACH_VERSION(MockJob, "slow growth is never more than 1% ahead of the figure") {
  job.heap(1000).cache(1000);
  settle();
  // The cache goes as the heap comes, so usage is no guide to needed memory.
  for (Bytes grown = 1; grown <= 40; ++grown) {
    job.heap(1000 + grown).cache(1000 - 2 * grown);
    CHECK(tick() >= 0.99 * static_cast<double>(1000 + grown));
  }
  CHECK(tick() == 1040);
}

TEST_EACH_VERSION(MockJob, "memory.stat is not read for a movement of less than 1% until usage stops") {
  job.heap(1000).cache(1000);
  settle();
  job.heap(1001);
  CHECK(tick() == 1000);
  CHECK(tick() == 1001);
}

TEST_EACH_VERSION(MockJob, "what parents hold themselves is counted once, by kind") {
  job.heap(1).shared(2).cache(4);
  job.add("step").heap(8).shared(16).cache(32).add("task").heap(64).shared(128).cache(256);
  CHECK(tick() == 1 + 2 + 8 + 16 + 64 + 128);
  CHECK(in_mib(memory().parts().heap) == 1 + 8 + 64);
  CHECK(in_mib(memory().parts().shared) == 2 + 16 + 128);
  CHECK(in_mib(memory().parts().cache) == 4 + 32 + 256);
}

TEST_EACH_VERSION(MockJob, "growth in a parent is seen by the second tick") {
  job.add("step").heap(10);
  settle();
  job.heap(100);
  CHECK(tick(2) == 110);
  job.heap(0);
  CHECK(tick(2) == 10);
}

TEST_EACH_VERSION(MockJob, "one tick on which the leaves do not explain usage causes no refresh") {
  MockGroup& step = job.add("step").heap(10);
  job.heap(50);
  settle();
  const Nanos refreshed_at = memory().refreshed_at();
  job.heap(55);
  tick();
  job.heap(50);
  step.heap(15);
  CHECK(tick(3) == 65);
  CHECK(memory().refreshed_at() == refreshed_at);
}

TEST_EACH_VERSION(MockJob, "a removed child's tmpfs files stay needed, and its heap and cache do not") {
  MockGroup& first = job.add("first").heap(100).shared(30).cache(50);
  MockGroup& second = job.add("second").heap(10);
  REQUIRE(settle() == 140);
  SUBCASE("when the parent's memory.stat is fresh") {}
  SUBCASE("when it is stuck") { job.stick_stat(); }

  first.remove();
  CHECK(tick() == 40);
  CHECK(in_mib(memory().parts().heap) == 10);
  CHECK(in_mib(memory().parts().shared) == 30);
  CHECK(in_mib(memory().parts().cache) == 50);
  second.heap(25);
  CHECK(tick() == 55);
}

TEST_CASE_FIXTURE(MockJobV1, "the kernel's memory that a removed child leaves does not pass for its heap") {
  MockGroup& first = job.heap(20).add("first").heap(100).cache(150);
  job.add("second").heap(10).kernel(7);
  first.kernel(5);
  REQUIRE(settle() == 130);
  job.stick_stat();
  first.remove();
  CHECK(tick() == 30);
}

TEST_EACH_VERSION(MockJob,
                  "tmpfs files that a stuck parent has not yet shown outlive the child that wrote them") {
  MockGroup& step = job.add("step");
  MockGroup& task = step.add("task").shared(10);
  MockGroup& batch = job.add("batch");
  settle();
  job.stick_stat();
  step.stick_stat();
  task.heap(70).shared(100).cache(150);
  REQUIRE(settle() == 170);

  task.remove();
  CHECK(tick() == 100);
  step.remove();
  CHECK(tick() == 100);
  batch.heap(50);
  CHECK(tick(2) == 150);
  CHECK(mark() == 150);
  CHECK(in_mib(memory().parts().shared) == 100);

  SUBCASE("and count once when the parent catches up") {
    job.stick_stat(false);
    CHECK(mark() == 150);
  }
  SUBCASE("until they are deleted") {
    job.shared(0);
    CHECK(tick(2) <= 60);
  }
}

TEST_EACH_VERSION(MockJob, "a stuck parent's own memory is not lost as a leaf grows") {
  MockGroup& step = job.heap(20).shared(100).add("step");
  settle();
  job.stick_stat();
  step.heap(50);
  SUBCASE("between readings") { CHECK(mark() >= 150); }
  SUBCASE("in sight") {
    REQUIRE(tick() == 170);
    CHECK(mark() == 170);
  }
}

TEST_EACH_VERSION(MockJob, "a parent that loses its last child counts its own memory once") {
  MockGroup& step = job.heap(20).shared(4).cache(8).add("step").heap(100);
  REQUIRE(settle() == 124);
  step.remove();
  CHECK(tick() == 24);
  CHECK(in_mib(memory().parts().shared) == 4);
  CHECK(in_mib(memory().parts().cache) == 8);
}

TEST_EACH_VERSION(MockJob, "what a leaf gains or loses while its parent is read is not remainder") {
  job.heap(10).add("step").heap(100);
  mark();
  const LeafSum smaller{40 * kMiB, 40 * kMiB};
  const LeafSum as_parent_saw{100 * kMiB, 100 * kMiB};
  CHECK(in_mib(Remainder::of(memory().root(), 0, smaller, as_parent_saw).needed) == 10);
  CHECK(in_mib(Remainder::of(memory().root(), 0, as_parent_saw, smaller).needed) == 10);
}

// A job that has just fallen from a peak of 200 MiB, and is growing again.
struct Sawtooth : MockJob {
  explicit Sawtooth(Version chosen) : MockJob(chosen) {
    for (const Bytes heap : {100, 200, 100, 110}) tick_with(heap, 0);
  }

  double tick_with(Bytes heap, Bytes cache) {
    job.heap(heap).cache(cache);
    return tick();
  }
};

TEST_EACH_VERSION(Sawtooth, "below a recent peak, cache passes for needed memory for two periods at most") {
  CHECK(tick_with(110, 1) == 111);
  for (Bytes cache = 2; cache < 10; ++cache) CHECK(tick_with(110, cache) < 115);
  for (Bytes cache = 10; cache < 30; ++cache) CHECK(tick_with(110, cache + 1) == 110);
}

TEST_EACH_VERSION(
    Sawtooth, "after seconds of nothing but needed memory, the first cache passes for it for 20 ms at most") {
  for (int round = 0; round < 30; ++round) {
    now += 100 * kMillisecond;
    for (const Bytes heap : {200, 100, 105, 110}) tick_with(heap, 0);
  }
  for (Bytes heap = 111; heap < 117; ++heap) tick_with(heap, 0);
  double highest = 0;
  for (Bytes cache = 1; cache <= 20; ++cache) highest = std::max(highest, tick_with(116, cache));
  CHECK(highest > 116 + 5);
  CHECK(tick_with(116, 21) == 116);

  SUBCASE("and never sets a peak") { CHECK(tick_with(116, 200) == 116); }
  SUBCASE("and the next for 5 ms") {
    for (Bytes heap = 117; heap < 124; ++heap) tick_with(heap, 21);
    for (Bytes cache = 22; cache < 45; ++cache) CHECK(tick_with(123, cache) < 123 + 5);
  }
}

TEST_EACH_VERSION(MockJob, "steps that rise and fall for seconds are followed on every tick, to a new peak") {
  MockGroup& first = job.add("first");
  MockGroup& second = job.add("second").heap(10);
  for (Bytes top = 100; top < 104; ++top) {
    now += kSecond;
    for (Bytes heap = 0; heap <= top; heap += 4) {
      first.heap(heap);
      second.heap(heap + top);
      CHECK(tick() == 2 * heap + top);
    }
  }
}

TEST_EACH_VERSION(MockJob, "steep falls are followed on every tick, and one of the cache hides no new peak") {
  MockGroup& step = job.add("step").cache(300);
  job.add("idle").heap(10);
  for (int round = 0; round < 4; ++round) {
    now += kSecond;
    for (Bytes heap = 200; heap >= 100; heap -= 10) {
      step.heap(heap);
      CHECK(tick() == heap + 10);
    }
  }
  for (Bytes turn = 1; turn <= 10; ++turn) {
    step.heap(100 + 20 * turn).cache(300 - 30 * turn);
    tick();
  }
  CHECK(in_mib(memory().needed()) > 210);
}

TEST_EACH_VERSION(MockJob, "near a limit, cache does not pass for needed memory even below a recent peak") {
  job.limit(200);
  for (const Bytes heap : {100, 195, 175, 180}) {
    job.heap(heap);
    tick();
  }
  job.cache(5);
  CHECK(tick() == 180);
}

TEST_EACH_VERSION(Sawtooth, "cache never sets a peak") { CHECK(tick_with(110, 100) == 110); }

TEST_EACH_VERSION(Sawtooth, "cache does not set the peak of a phase that follows a larger one") {
  job.heap(120);
  mark();
  CHECK(tick_with(120, 5) == 120);
}

TEST_EACH_VERSION(Sawtooth, "cache does not set the peak of a second that follows a larger one") {
  now += kSecond;
  tick_with(120, 0);
  CHECK(tick_with(120, 5) == 120);
}

}  // namespace
}  // namespace jobgauge::cgroup
