#include "core/sampling/adaptive_rate.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <numeric>
#include <string>

#include "core/sampling/budget.hpp"
#include "core/sampling/host_growth_trigger.hpp"
#include "core/sampling/recent_peak.hpp"
#include "core/sampling/running_totals.hpp"
#include "core/sampling/sample_buffer.hpp"
#include "core/sampling/schedule.hpp"

namespace jobgauge {
namespace {

constexpr Nanos kNow = 1000 * kSecond;

TEST_CASE("a quiet job gets glances, and every millisecond while it grows or is near its limit") {
  AdaptiveRate rate(0, kNow, 100 * kMiB);
  const auto interval = [&](Nanos millis, Bytes mebibytes, bool near_limit = false) {
    rate.observe(kNow + millis * kMillisecond, mebibytes * kMiB, near_limit, 1);
    return rate.pace(kNow + millis * kMillisecond, false, 1).interval;
  };
  CHECK(interval(25, 101) == 20 * kMillisecond);
  CHECK(interval(50, 102) == 20 * kMillisecond);
  CHECK(rate.pace(kNow, true, 1).interval == 60 * kMillisecond);
  CHECK(interval(75, 150) == kMillisecond);
  CHECK(interval(110, 150) == kMillisecond);
  CHECK(interval(130, 20) == 20 * kMillisecond);
  CHECK(interval(155, 20, true) == kMillisecond);
}

TEST_CASE("a new job's watermark is read every 10 ms, however short the budget is") {
  AdaptiveRate rate(kNow, kNow, 0);
  for (Nanos now = kNow + 10 * kMillisecond; now < kNow + kSecond; now += 10 * kMillisecond) {
    REQUIRE(rate.choose_depth(now, 100, 0) != Depth::kGlance);
    rate.observe(now, now % 3 * 50 * kMiB, false, 100);
    REQUIRE(rate.pace(now, true, 100).period() <= 10 * kMillisecond);
  }
  CHECK(rate.pace(kNow + 3 * kSecond, true, 100).stretch == 100);
}

TEST_CASE("of a new job's readings, the budget can save all but one in 10 ms") {
  AdaptiveRate rate(kNow, kNow, 0);
  int unstretched = 0;
  for (Nanos age = 0; age < 3 * kSecond; age += kMillisecond)
    unstretched += rate.claim_unstretched(kNow + age) ? 1 : 0;
  CHECK(unstretched == 200);
}

TEST_CASE("a young job with level memory is read in full every second or so, unless it is idle") {
  const auto full_readings = [](bool is_busy) {
    AdaptiveRate rate(kNow, kNow, 0);
    int count = 0;
    for (Nanos age = 3 * kSecond; age < 10 * kSecond; age += 60 * kMillisecond)
      count += rate.choose_depth(kNow + age, 1, is_busy ? age : 0) == Depth::kTick ? 1 : 0;
    return count;
  };
  CHECK(full_readings(true) >= 6);
  CHECK(full_readings(false) <= 1);
}

TEST_CASE("the trigger fires for growth that no job accounts for") {
  const std::string path = "/tmp/jobgauge-trigger-test-" + std::to_string(getpid());
  std::ofstream(path) << 0;
  HostGrowthTrigger trigger(path.c_str());
  Nanos now = kNow;
  const auto fires_at = [&](Bytes mebibytes) {
    std::ofstream(path) << "Cached: 999999 kB\nAnonPages: " << (mebibytes - 5) * 1024
                        << " kB\nShmem: 5120 kB\n";
    return trigger.look(now += 10 * kMillisecond, 1);
  };
  trigger.stay_alert(now, now + 10 * kSecond);
  CHECK(!fires_at(10));
  CHECK(fires_at(40));
  trigger.account_for(160 * kMiB);
  CHECK(!fires_at(200));
  CHECK(!fires_at(100));
  CHECK(fires_at(130));
  int firings = 0;
  for (Bytes look = 1; look <= 100; ++look) firings += fires_at(130 + 50 * look) ? 1 : 0;
  CHECK(firings == doctest::Approx(20).epsilon(0.15));

  // Once no job needs it, it looks seldom. It looks soon again when one does.
  now += 20 * kSecond;
  fires_at(10);
  CHECK(trigger.deadline() == now + 60 * kMillisecond);
  trigger.stay_alert(now, now + kSecond);
  CHECK(trigger.deadline() == now + 8 * kMillisecond);
  unlink(path.c_str());
}

TEST_CASE("a stretch lengthens the interval, and the ticks that it leaves out are counted") {
  Schedule schedule(0, kMillisecond, 0);
  Sweeps sweeps;
  const Pace pace{25 * kMillisecond, 2.5};
  while (schedule.deadline() <= 10 * kSecond) {
    sweeps.begin(schedule.deadline());
    const Nanos late = schedule.deadline() + 200 * kMicrosecond;
    schedule.paced(late, pace, sweeps.next(late, pace));
  }
  CHECK(schedule.counts().ticks == 160);
  CHECK(schedule.counts().throttled == 240);
  CHECK(schedule.counts().missed == 240);
}

TEST_CASE("jobs of one pace come to share a deadline, and a faster one does not wait for it") {
  Sweeps sweeps;
  const Pace quiet{25 * kMillisecond, 1};
  sweeps.begin(kNow);
  CHECK(sweeps.next(kNow, quiet) == kNow + 25 * kMillisecond);
  sweeps.begin(kNow + 7 * kMillisecond);
  CHECK(sweeps.next(kNow + 7 * kMillisecond, quiet) == kNow + 25 * kMillisecond);
  CHECK(sweeps.next(kNow + 7 * kMillisecond, {kMillisecond, 1}) == kNow + 8 * kMillisecond);
}

struct Spending {
  double worst_ten_seconds = 0;
  double last_stretch = 0;
};

// A minute under a budget of 5%, from the twentieth second on. Shares are of one core.
Spending spend(double demand, double steady, Nanos lump_every_15_seconds = 0) {
  Budget budget(0.05, 0);
  std::deque<double> window(100);
  Spending spending;
  const auto time_of = [](double share) { return static_cast<Nanos>(share * Budget::kPeriod); };
  for (Nanos now = Budget::kPeriod; now <= 60 * kSecond; now += Budget::kPeriod) {
    const Nanos lump = now % (15 * kSecond) == 0 ? lump_every_15_seconds : 0;
    const double other = steady + static_cast<double>(lump) / Budget::kPeriod;
    const double sampling = demand / budget.stretch();
    budget.settle(now, time_of(sampling + other), time_of(sampling));
    window.pop_front();
    window.push_back(sampling + other);
    const double mean = std::accumulate(window.begin(), window.end(), 0.0) / 100;
    if (now > 20 * kSecond) spending = {std::max(spending.worst_ten_seconds, mean), budget.stretch()};
  }
  return spending;
}

TEST_CASE("the budget slows nothing that fits, and holds whatever is asked") {
  CHECK(spend(0.035, 0.005).last_stretch == 1);
  for (const double demand : {0.06, 0.3, 3.0}) {
    const double worst = spend(demand, 0.01).worst_ten_seconds;
    CHECK(worst <= 0.05);
    CHECK(worst > 0.04);
  }
}

TEST_CASE("room is kept for scrapes") {
  CHECK(spend(0.3, 0.003, 200 * kMillisecond).worst_ten_seconds < 0.0505);
}

TEST_CASE("room is kept for a sweep that costs far more than the others") {
  Budget budget(0.05, 0);
  std::deque<Nanos> window(100);
  Nanos worst = 0;
  for (Nanos now = Budget::kPeriod; now <= 120 * kSecond; now += Budget::kPeriod) {
    const Nanos sweep = now % (15 * kSecond) == 0 ? 200 * kMillisecond : 0;
    const Nanos used = sweep + static_cast<Nanos>(0.3 * Budget::kPeriod / budget.stretch());
    budget.settle(now, used, used);
    window.pop_front();
    window.push_back(used);
    if (now > 40 * kSecond) worst = std::max(worst, std::accumulate(window.begin(), window.end(), Nanos{0}));
  }
  CHECK(to_seconds(worst) / 10 < 0.0505);
}

TEST_CASE("sampling keeps a quarter of the budget when the rest of the process overspends") {
  CHECK(0.05 / spend(0.05, 0.5).last_stretch == doctest::Approx(0.0125));
}

TEST_CASE("a recent peak stays for its window, with the shared memory of its own instant") {
  RecentPeak recent(60 * kSecond);
  recent.add(kNow, {900, {890, 10}});
  recent.add(kNow + kSecond, {500, {0, 500}});
  recent.add(kNow + 2 * kSecond, {100});
  CHECK(recent.at(kNow + 60 * kSecond).needed == 900);
  CHECK(recent.at(kNow + 60 * kSecond).shared == 10);
  CHECK(recent.at(kNow + 67 * kSecond).needed == 100);
}

TEST_CASE("kills that a cgroup has forgotten still count, and those that it shows count once") {
  for (const auto& [shown, known, expected] : {std::array{0, 2, 3}, {2, 2, 3}, {3, 2, 4}}) {
    RunningTotals running;
    Totals totals;
    totals.oom_kills = shown;
    running.count_from_origin(totals, known);
    totals.oom_kills = shown + 1;
    running.update(totals);
    CHECK(running.since_start().oom_kills == expected);
  }
}

TEST_CASE("of a level stretch, the two ends are kept") {
  SampleBuffer buffer(16);
  for (Nanos time = 0; time < 100; ++time) buffer.add_unless_level({time, time < 60 ? 1 : 2});
  std::vector<Nanos> times;
  for (const Sample& sample : buffer.take()) times.push_back(sample.time);
  CHECK(times == std::vector<Nanos>{0, 59, 60, 99});
}

TEST_CASE("no room is kept for starting up again") {
  Budget budget(0.05, 0);
  budget.settle(Budget::kPeriod, kSecond / 2, 0);
  for (Nanos now = 2 * Budget::kPeriod; now < 30 * kSecond; now += Budget::kPeriod) {
    // Sampling that would take 4% of a core.
    const auto used = static_cast<Nanos>(0.04 * Budget::kPeriod / budget.stretch());
    budget.settle(now, used, used);
  }
  CHECK(budget.stretch() == 1);
}

}  // namespace
}  // namespace jobgauge
