#include "core/sampling/schedule.hpp"

#include <doctest/doctest.h>

#include "core/sampling/sample_buffer.hpp"

namespace jobgauge {
namespace {

// Serves every tick on time for ten seconds.
TickCounts simulate(Nanos interval, Nanos cost) {
  Schedule schedule(0, interval, 0);
  while (schedule.deadline() <= 10 * kSecond)
    schedule.served(schedule.deadline(), schedule.deadline() + cost, cost);
  return schedule.counts();
}

TEST_CASE("targets that start at different times share their deadlines") {
  CHECK(Schedule(100, 1000, 2150).deadline() == 3100);
  CHECK(Schedule(100, 1000, 3099).deadline() == 3100);
}

TEST_CASE("deadlines that have passed are skipped and counted, and lateness does not build up") {
  Schedule schedule(0, kMillisecond, 0);
  schedule.served(4300 * kMicrosecond, 4350 * kMicrosecond, 50 * kMicrosecond);
  CHECK(schedule.deadline() == 5 * kMillisecond);
  const TickCounts counts = schedule.counts();
  CHECK(counts.ticks == 1);
  CHECK(counts.missed == 3);
  CHECK(counts.throttled == 0);
  CHECK(counts.longest_gap == 4300 * kMicrosecond);
}

TEST_CASE("a cheap target gets every tick, even at 10 kHz") {
  CHECK(simulate(kMillisecond, 70 * kMicrosecond).ticks == 10'000);
  CHECK(simulate(100 * kMicrosecond, 40 * kMicrosecond).ticks == 100'000);
}

TEST_CASE("a costly target gets what 7% of a core buys, after one burst") {
  for (const Nanos cost : {500 * kMicrosecond, 5 * kMillisecond}) {
    const TickCounts counts = simulate(kMillisecond, cost);
    CHECK(to_seconds(counts.ticks * cost) == doctest::Approx(0.8).epsilon(0.01));
    CHECK(counts.ticks + counts.missed >= 10'000);
    CHECK(counts.throttled > counts.missed / 2);
  }
}

TEST_CASE("quantiles of lateness are within a sixteenth") {
  Histogram histogram;
  CHECK(!histogram.quantile(0.5));
  for (Nanos micros = 1; micros <= 10'000; ++micros) histogram.add(micros * kMicrosecond);
  CHECK(std::abs(histogram.quantile(0.5).value() - 5000 * kMicrosecond) < 5000 * kMicrosecond / 16);
  CHECK(std::abs(histogram.quantile(0.99).value() - 9900 * kMicrosecond) < 9900 * kMicrosecond / 16);
  histogram.add(kNever);
  CHECK(histogram.quantile(1).value() > kSecond);
}

TEST_CASE("a buffer that overflows keeps the peak near its time") {
  constexpr Nanos kSamples = 1000;
  for (Nanos spike_at = 0; spike_at < kSamples; ++spike_at) {
    SampleBuffer buffer(16);
    for (Nanos time = 0; time < kSamples; ++time) buffer.add({time, time == spike_at ? 200 : 1, 0, time});
    const std::vector<Sample> samples = buffer.take();
    REQUIRE(samples.size() <= 16);
    REQUIRE(samples.back().time == kSamples - 1);
    const auto covering =
        std::find_if(samples.begin(), samples.end(), [&](const Sample& s) { return s.time >= spike_at; });
    REQUIRE(covering->needed == 200);
    REQUIRE(covering->time - spike_at < kSamples / 8);
  }
}

}  // namespace
}  // namespace jobgauge
