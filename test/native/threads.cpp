// Ticks, marks and batches at once, for the thread sanitizer to watch.
#include <doctest/doctest.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "core/marks/client.hpp"
#include "core/marks/server.hpp"
#include "core/proc/tree_reader.hpp"
#include "core/sampling/fixed_rate_watch.hpp"
#include "core/sampling/sampler.hpp"

namespace jobgauge {
namespace {

struct Dial {
  std::atomic<Bytes> needed{0};
  std::atomic<bool> present{true};
  std::atomic<int> reads{0};
};

class DialReader final : public TargetReader {
 public:
  explicit DialReader(Dial& dial) : dial_(dial) {}

  bool read(Nanos /*now*/, Depth /*depth*/) override {
    reading_.needed = dial_.needed;
    reading_.limit = 1000;
    ++dial_.reads;
    return dial_.present;
  }

 private:
  Dial& dial_;
};

template <typename Condition>
void wait_until(Condition condition) {
  const Nanos deadline = monotonic_now() + 60 * kSecond;
  while (!condition() && monotonic_now() < deadline) std::this_thread::yield();
  REQUIRE(condition());
}

void hold_until_sampled(Dial& dial, Bytes needed) {
  dial.needed = needed;
  wait_until([&, enough = dial.reads + 2] { return dial.reads >= enough; });
}

TEST_CASE("a peak is kept, and events are raised near the limit and at the end, with no batch taken") {
  Dial dial;
  std::atomic<int> events{0};
  Sampler sampler;
  const auto watch =
      sampler.start({std::make_unique<DialReader>(dial)}, 100 * kMicrosecond, [&] { ++events; });
  for (const Bytes needed : {400, 950, 890, 960, 10}) hold_until_sampled(dial, needed);
  CHECK(events == 1);
  dial.present = false;
  wait_until([&] { return events == 2; });

  const Batch batch = watch->take_batch();
  CHECK(batch.ended);
  REQUIRE(batch.segments.size() == 1);
  CHECK(batch.segments[0].peak_needed == 960);
  CHECK(watch->mark({MarkKind::kNext, "late"}) == MarkResult::kEnded);
}

TEST_CASE("the latch fires at each new step towards the limit, and is set again well below it") {
  NearLimitLatch latch;
  std::vector<Bytes> fired;
  for (const Bytes used : {500, 901, 910, 925, 860, 930, 990, 840, 905}) {
    if (latch.check(used, 1000)) fired.push_back(used);
  }
  CHECK(fired == std::vector<Bytes>{901, 925, 990, 905});
  CHECK(!latch.check(Bytes{1} << 50, kUnlimited));
}

TEST_CASE("the alarm warns of a rush from half the limit on, and neither of a slow climb nor twice") {
  RushAlarm alarm;
  Nanos now = 0;
  const auto climb = [&](Bytes highest, Nanos step) {
    std::vector<Bytes> fired;
    for (Bytes used = 0; used <= highest; used += 10) {
      if (alarm.check(used, 1000, now += step)) fired.push_back(used);
    }
    return fired;
  };
  CHECK(climb(890, 20 * kMillisecond).empty());
  CHECK(climb(650, kMillisecond) == std::vector<Bytes>{500, 600});
  CHECK(climb(890, kMillisecond) == std::vector<Bytes>{700, 800});
  CHECK(!alarm.check(Bytes{1} << 50, kUnlimited, now));
}

TEST_CASE("marks from many clients are each taken once, while other watches come and go") {
  constexpr int kClients = 4;
  constexpr int kMarksEach = 200;
  Dial dial;
  Sampler sampler;
  const auto watch = sampler.start({std::make_unique<DialReader>(dial)}, 100 * kMicrosecond, [] {});
  const std::string path = "/tmp/jobgauge-native-test-" + std::to_string(getpid());
  const MarkServer server(path, watch, 0);

  std::atomic<int> taken{0};
  const auto send_marks = [&] {
    ReplyBuffer reply;
    for (int mark = 0; mark < kMarksEach; ++mark)
      taken += ask_mark_server(path, "mark x\n", reply) == "ok" ? 1 : 0;
  };
  std::vector<std::thread> clients(kClients);
  for (std::thread& client : clients) client = std::thread(send_marks);
  size_t segments = 0;
  for (int round = 0; round < 200; ++round) {
    sampler.start({std::make_unique<DialReader>(dial)}, 100 * kMicrosecond, [] {})->finish();
    segments += watch->take_batch().segments.size();
  }
  for (std::thread& client : clients) client.join();
  watch->finish();
  CHECK(taken == kClients * kMarksEach);
  CHECK(segments + watch->take_batch().segments.size() == kClients * kMarksEach + 1);
}

TEST_CASE("marks beyond the limit are refused and counted") {
  Dial dial;
  FixedRateWatch watch({std::make_unique<DialReader>(dial)}, 0, kSecond, [] {});
  for (size_t mark = 0; mark < Watch::kMaxMarks; ++mark) watch.mark({MarkKind::kNext, "x"});
  CHECK(watch.status().refused_marks == 0);
  CHECK(watch.mark({MarkKind::kNext, "x"}) == MarkResult::kTooMany);
  CHECK(watch.status().refused_marks == 1);
}

TEST_CASE("the background pass finds the pages that a fork has copied") {
  constexpr Bytes kSize = 64 * kMiB;
  std::vector<char> memory(kSize, 1);
  const pid_t child = fork();
  if (child == 0) {
    for (size_t offset = 0; offset < memory.size(); offset += 4096)
      static_cast<volatile char*>(memory.data())[offset] = 2;
    for (;;) pause();
  }
  const Bytes parent_alone = proc::Process::open(open("/proc", O_PATH), getpid()).value().anonymous();
  Sampler sampler;
  const auto watch = sampler.start({std::make_unique<proc::TreeReader>(proc::TreeSpec{"/proc", getpid()})},
                                   kMillisecond, [] {});
  Bytes latest = 0;
  const Nanos deadline = monotonic_now() + 60 * kSecond;
  while (latest < parent_alone + kSize * 9 / 10 && monotonic_now() < deadline) {
    for (const Sample& sample : watch->take_batch().samples) latest = sample.needed;
  }
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  CHECK(latest >= parent_alone + kSize * 9 / 10);
}

}  // namespace
}  // namespace jobgauge
