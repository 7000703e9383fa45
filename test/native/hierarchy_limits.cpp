// Which limits a job is under, and reading it while it is full of cache.
#include "mock_hierarchy.hpp"

namespace jobgauge::cgroup {
namespace {

TEST_EACH_VERSION(MockJob, "a job with no limit anywhere has none") {
  job.add("step").heap(100);
  mark();
  CHECK(memory().limit() == kUnlimited);
  CHECK(memory().reclaims_at() == kUnlimited);
}

TEST_EACH_VERSION(MockJob, "the job's limit is the lowest of its own and its ancestors'") {
  job.limit(400).heap(100);
  user.limit(500);
  SUBCASE("its own") { job.limit(300); }
  SUBCASE("its parent's") { user.limit(300); }
  SUBCASE("its grandparent's") { slice.limit(300); }
  mark();
  CHECK(in_mib(memory().limit()) == 300);
  CHECK(in_mib(memory().reclaims_at()) == 300);
}

TEST_EACH_VERSION(MockJob, "what other jobs use of an ancestor's limit brings reclaim forward") {
  slice.limit(1000).add("other").heap(750);
  job.limit(400).heap(100);
  mark();
  CHECK(in_mib(memory().limit()) == 400);
  CHECK(in_mib(memory().reclaims_at()) == 250);
}

TEST_CASE_FIXTURE(MockJobV1, "a limit above a container's root is found in memory.stat") {
  slice.limit(300);
  user.omit("memory.usage_in_bytes");
  job.heap(100);
  mark();
  CHECK(in_mib(memory().limit()) == 300);
  CHECK(in_mib(memory().reclaims_at()) == 300);
}

TEST_EACH_VERSION(MockJob,
                  "a step's limit brings reclaim forward from the first reading, and is not the job's") {
  job.limit(1000).add("batch").heap(50);
  job.add("step").limit(200).add("task").heap(120);
  mark();
  CHECK(in_mib(memory().limit()) == 1000);
  CHECK(in_mib(memory().reclaims_at()) == 50 + 200);
}

TEST_EACH_VERSION(MockJob, "a step's limit goes with the step") {
  MockGroup& step = job.limit(1000).add("step").limit(200).heap(120);
  settle();
  step.remove();
  tick();
  CHECK(in_mib(memory().reclaims_at()) == 1000);
}

TEST_EACH_VERSION(MockJob, "a limit that is set on an idle job is seen a second later") {
  MockGroup& step = job.add("step").heap(100);
  settle();
  SUBCASE("on an ancestor") { slice.limit(300); }
  SUBCASE("on the job") { job.limit(300); }
  SUBCASE("on a step") { step.limit(300); }
  now += kSecond;
  tick();
  CHECK(in_mib(memory().reclaims_at()) == 300);
}

TEST_CASE_FIXTURE(MockJobV2, "memory.high brings reclaim forward, and is not the job's limit") {
  MockGroup& step = job.limit(400).add("step").heap(100);
  SUBCASE("on an ancestor") { slice.high(300); }
  SUBCASE("on the job") { job.high(300); }
  SUBCASE("on a step") { step.high(300); }
  mark();
  CHECK(in_mib(memory().limit()) == 400);
  CHECK(in_mib(memory().reclaims_at()) == 300);
}

TEST_EACH_VERSION(MockJob,
                  "heap that displaces cache at a limit is seen on each tick, though usage stands still") {
  MockGroup& step = job.add("step");
  MockGroup& task = step.add("task").heap(20).cache(480);
  SUBCASE("at an ancestor's limit") { slice.limit(500); }
  SUBCASE("at the job's") { job.limit(500); }
  SUBCASE("at a step's") { step.limit(500); }
  SUBCASE("a little below one") { job.limit(520); }
  settle();
  for (const Bytes heap : {220, 20, 21, 400}) {
    task.heap(heap).cache(500 - heap);
    CHECK(tick() == heap);
  }
}

TEST_EACH_VERSION(MockJob, "heap that displaces cache at a limit is seen though usage moves a little too") {
  job.limit(500).heap(200).cache(300);
  settle();
  job.heap(400).cache(99);
  CHECK(tick() == 400);
}

TEST_CASE_FIXTURE(MockJobV2, "heap that displaces cache at memory.high is seen on the next tick") {
  job.high(500).heap(20).cache(480);
  settle();
  job.heap(220).cache(280);
  CHECK(tick() == 220);
}

TEST_EACH_VERSION(MockJob, "far from a limit, memory.stat is left alone while usage stands still") {
  job.limit(600).heap(20).cache(480);
  settle();
  job.heap(220).cache(280);
  CHECK(tick() == 20);
  CHECK(mark() == 220);
}

TEST_EACH_VERSION(MockJob, "a job that is full of cache is at rest until it hits its limit again") {
  MockGroup& step = job.add("step").heap(20).cache(480);
  MockGroup* limited = &job;
  SUBCASE("the job's limit") {}
  SUBCASE("a step's limit") { limited = &step; }
  limited->limit(500);
  settle();
  // The first call has no earlier count of hits to compare with.
  CHECK(!memory().is_at_rest());
  CHECK(memory().is_at_rest());

  step.heap(21).cache(479);
  limited->hit_limit();
  CHECK(!memory().is_at_rest());
  CHECK(tick() == 21);
  CHECK(memory().is_at_rest());
  step.heap(0);
  CHECK(!memory().is_at_rest());
}

TEST_CASE_FIXTURE(MockJobV1, "hits are counted at the new limit when another one becomes the tightest") {
  MockGroup& step = job.limit(500).add("step").limit(510).heap(20).cache(480);
  settle();
  memory().is_at_rest();
  REQUIRE(memory().is_at_rest());
  job.limit(1000);
  settle();
  memory().is_at_rest();
  REQUIRE(memory().is_at_rest());
  step.hit_limit();
  CHECK(!memory().is_at_rest());
}

TEST_EACH_VERSION(MockJob, "a job that fills an ancestor's limit with cache is never at rest") {
  slice.limit(500);
  job.heap(20).cache(480);
  settle();
  CHECK(!memory().is_at_rest());
  CHECK(!memory().is_at_rest());
}

}  // namespace
}  // namespace jobgauge::cgroup
