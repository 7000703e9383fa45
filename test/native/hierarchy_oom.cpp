// OOM kills: how many there were, at which limit, and what filled it.
#include "mock_hierarchy.hpp"

namespace jobgauge::cgroup {
namespace {

TEST_EACH_VERSION(MockJob, "each kill counts once, however deep the victim was") {
  MockGroup& batch = job.add("batch").heap(50);
  MockGroup& task = job.add("step").add("task").heap(100);
  settle();
  CHECK(memory().oom_kills() == 0);
  task.kill();
  tick();
  CHECK(memory().oom_kills() == 1);
  task.heap(100);
  tick();
  batch.kill();
  task.kill();
  tick(100);
  CHECK(memory().oom_kills() == 3);
}

TEST_EACH_VERSION(MockJob, "a kill is still counted when the victim's cgroup is removed a tick later") {
  MockGroup& step = job.add("step").limit(100).heap(100);
  const std::string folder = step.folder();
  settle();
  step.kill();
  tick();
  step.remove();
  mark();
  CHECK(memory().oom_kills() == 1);
  CHECK(memory().snapshot_at_kill().limit_folder == folder);
}

TEST_EACH_VERSION(MockJob, "so is one of a victim whose whole rise was extrapolated") {
  MockGroup& step = job.add("step").heap(200);
  settle();
  for (const Bytes heap : {50, 0, 30, 60}) {
    step.heap(heap);
    tick();
  }
  step.kill();
  tick();
  step.remove();
  mark();
  CHECK(memory().oom_kills() == 1);
}

TEST_CASE_FIXTURE(MockJobV2, "a kill in a cgroup that came and went unseen is put down to the job's limit") {
  job.limit(300).add("batch").heap(10);
  settle();
  MockGroup& step = job.add("step");
  step.kill();
  step.remove();
  mark();
  CHECK(memory().oom_kills() == 1);
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 300);
}

TEST_EACH_VERSION(MockJob, "a kill in a step that is found afterwards is put down to the job's limit") {
  job.limit(300);
  settle();
  job.add("step").kill();
  mark();
  CHECK(memory().oom_kills() == 1);
  CHECK(memory().snapshot_at_kill().limit_folder == job.folder());
}

TEST_EACH_VERSION(MockJob, "a kill names a step's limit that no refresh has seen yet") {
  job.limit(1000).add("batch").heap(10);
  settle();
  MockGroup& step = job.add("step");
  MockGroup& task = step.add("task");
  SUBCASE("in a step that is new") {}
  SUBCASE("in a step that was found before it had the limit") {
    task.heap(50);
    settle();
  }
  step.limit(100);
  task.kill();
  tick(2);
  mark();
  CHECK(memory().oom_kills() == 1);
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 100);
  CHECK(memory().snapshot_at_kill().limit_folder == step.folder());
}

TEST_CASE_FIXTURE(MockJobV2, "a kill names the limit of a cgroup that was removed before the next reading") {
  job.limit(1000).add("batch").heap(200);
  MockGroup& step = job.add("step");
  MockGroup& tasks = step.add("user").limit(100);
  MockGroup& task = tasks.add("task").heap(90);
  const std::string folder = tasks.folder();
  settle();
  task.kill();
  SUBCASE("with its step") { step.remove(); }
  SUBCASE("from a step that is still there") { tasks.remove(); }
  tick();
  mark();
  CHECK(memory().oom_kills() == 1);
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 100);
  CHECK(memory().snapshot_at_kill().limit_folder == folder);
  CHECK(in_mib(memory().snapshot_at_kill().kinds.heap) == 90);
}

TEST_CASE_FIXTURE(MockJobV2, "a kill is not told again by a parent that was idle when it was found") {
  MockGroup& step = job.limit(1000).add("step");
  MockGroup& task = step.add("task").limit(100).shared(100);
  settle();
  mark();
  task.kill();
  mark();
  task.shared(0);
  tick(2000);
  CHECK(memory().snapshot_at_kill().limit_folder == task.folder());
}

TEST_EACH_VERSION(MockJob, "a kill is not put down to another step that has ended meanwhile") {
  MockGroup& ended = job.limit(1000).add("ended").limit(500).heap(400);
  MockGroup& step = job.add("step").limit(100).heap(100);
  settle();
  step.kill();
  ended.remove();
  mark();
  CHECK(memory().snapshot_at_kill().limit_folder == step.folder());
}

TEST_EACH_VERSION(MockJob, "the count of kills is absent, and not zero, where the kernel has none") {
  job.omit(version == Version::kV1 ? "memory.oom_control" : "memory.events");
  mark();
  CHECK(!memory().oom_kills());
}

TEST_EACH_VERSION(MockJob,
                  "a kill from before the first reading is counted, at the limit that there is now") {
  job.limit(300).add("step").kill();
  mark();
  CHECK(memory().oom_kills() == 1);
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 300);
}

TEST_EACH_VERSION(MockJob, "a kill at a step's limit names the step, and what filled the step alone") {
  job.limit(1000).heap(5).add("batch").heap(300);
  MockGroup& step = job.add("step").limit(200);
  MockGroup& victim = step.add("task_0").heap(100).shared(30).kernel(10);
  step.add("task_1").heap(40);
  settle();
  victim.heap(120);
  tick();
  victim.kill();
  SUBCASE("found by a tick") { tick(); }
  SUBCASE("found by a mark") { mark(); }
  tick(100);

  const OomSnapshot& snapshot = memory().snapshot_at_kill();
  CHECK(in_mib(snapshot.limit) == 200);
  CHECK(snapshot.limit_folder == step.folder());
  CHECK(in_mib(snapshot.kinds.heap) == 120 + 40);
  CHECK(in_mib(snapshot.kinds.shared) == 30);
  CHECK(in_mib(snapshot.kinds.kernel) == 10);
}

TEST_EACH_VERSION(MockJob,
                  "what came after the last reading is of the kind that was rising, up to the limit") {
  job.limit(200).heap(100).shared(10);
  settle();
  job.shared(60);
  tick();
  job.kill();
  tick();

  OomSnapshot snapshot = memory().snapshot_at_kill();
  snapshot.add_unseen(30 * kMiB);
  CHECK(in_mib(snapshot.kinds.shared) == 90);
  snapshot.add_unseen(30 * kMiB);
  CHECK(in_mib(snapshot.kinds.shared) == 100);
  CHECK(in_mib(snapshot.kinds.heap) == 100);
}

TEST_EACH_VERSION(MockJob, "a kill at the job's limit counts every step, and the files of removed ones") {
  MockGroup& earlier = job.limit(500).heap(10).add("earlier").shared(200);
  job.add("batch").heap(40);
  MockGroup& victim = job.add("step").limit(400).heap(250);
  settle();
  earlier.remove();
  settle();
  victim.kill();
  tick();

  const OomSnapshot& snapshot = memory().snapshot_at_kill();
  CHECK(in_mib(snapshot.limit) == 500);
  CHECK(snapshot.limit_folder == job.folder());
  CHECK(in_mib(snapshot.kinds.heap) == 10 + 40 + 250);
  CHECK(in_mib(snapshot.kinds.shared) == 200);
}

TEST_EACH_VERSION(MockJob,
                  "a kill at an ancestor's limit names the ancestor, though the job's limit is lower") {
  slice.limit(1000).add("other").heap(900);
  job.limit(400).heap(100);
  settle();
  job.kill();
  tick();

  const OomSnapshot& snapshot = memory().snapshot_at_kill();
  CHECK(in_mib(snapshot.limit) == 1000);
  CHECK(snapshot.limit_folder == job.folder() + "/../..");
  CHECK(in_mib(snapshot.kinds.heap) == 100);
}

TEST_EACH_VERSION(MockJob, "a kill at the limit of an ancestor that holds only this job names the ancestor") {
  user.limit(100);
  job.heap(100);
  settle();
  job.kill();
  tick();
  CHECK(memory().snapshot_at_kill().limit_folder == job.folder() + "/..");
}

TEST_CASE_FIXTURE(MockJobV1, "a kill at a limit above a container's root has the limit and no folder") {
  slice.limit(100);
  user.omit("memory.usage_in_bytes");
  job.heap(100);
  settle();
  job.kill();
  tick();
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 100);
  CHECK(memory().snapshot_at_kill().limit_folder.empty());
}

TEST_EACH_VERSION(MockJob, "a kill by the host names no limit") {
  job.heap(100);
  settle();
  job.kill();
  tick();
  CHECK(memory().snapshot_at_kill().limit == kUnlimited);
  CHECK(memory().snapshot_at_kill().limit_folder.empty());
  CHECK(in_mib(memory().snapshot_at_kill().kinds.heap) == 100);
}

TEST_CASE_FIXTURE(MockJobV2, "a kill is never put down to memory.high, which only throttles") {
  MockGroup& step = job.limit(200).add("step").heap(200);
  SUBCASE("on an ancestor") { slice.high(150); }
  SUBCASE("on an ancestor with a higher limit") { slice.high(150).limit(1000); }
  SUBCASE("on a step") { step.high(150); }
  settle();
  step.kill();
  tick();
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 200);
  CHECK(memory().snapshot_at_kill().limit_folder == job.folder());
}

TEST_EACH_VERSION(MockJob, "a second kill is described by itself, and not by a larger first one") {
  MockGroup& step = job.add("step").limit(300).heap(300);
  settle();
  step.kill();
  tick();
  step.limit(100).heap(100);
  settle();
  step.kill();
  tick();
  CHECK(in_mib(memory().snapshot_at_kill().limit) == 100);
  CHECK(in_mib(memory().snapshot_at_kill().kinds.heap) == 100);
}

TEST_CASE_FIXTURE(MockJobV2, "a kill that only the parents were asked about is traced to its leaf") {
  MockGroup& step = job.limit(1000).add("step").limit(100).shared(100);
  settle();
  // The victim frees nothing, so its cgroup looks idle.
  step.kill();
  mark();
  CHECK(memory().snapshot_at_kill().limit_folder == step.folder());
}

TEST_EACH_VERSION(MockJob, "a kill in a parent replaces the snapshot of an earlier one in a leaf") {
  MockGroup& step = job.limit(300).add("step").limit(100).heap(100);
  settle();
  step.kill();
  tick();
  job.heap(300);
  settle();
  job.kill();
  mark();
  CHECK(memory().snapshot_at_kill().limit_folder == job.folder());
  CHECK(in_mib(memory().snapshot_at_kill().kinds.heap) == 300);
}

TEST_EACH_VERSION(MockJob,
                  "before any kill, a snapshot is of the limit that the largest leaf is up against") {
  job.limit(1000).add("small").limit(50).heap(10);
  MockGroup& large = job.add("large").limit(200).heap(190);
  settle();
  const OomSnapshot snapshot = memory().snapshot_now();
  CHECK(snapshot.limit_folder == large.folder());
  CHECK(in_mib(snapshot.kinds.heap) == 190);
}

}  // namespace
}  // namespace jobgauge::cgroup
