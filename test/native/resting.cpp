#include <doctest/doctest.h>

#include "core/sampling/climb_top.hpp"
#include "core/sampling/schedule.hpp"
#include "core/sampling/segment_log.hpp"
#include "core/sampling/spike_witness.hpp"

namespace jobgauge {
namespace {

// A job of 100 MiB with 50 MiB of cache, whose witness has begun to stand.
struct StillJob final : TargetReader {
  StillJob(Bytes watermark_mib, Bytes peak_mib) : watermark(watermark_mib * kMiB), peak(peak_mib * kMiB) {
    hold(100, 50);
    stand();
    now += kSecond;
    is_standing = stand();
  }

  bool read(Nanos /*now*/, Depth /*depth*/) override { return true; }
  std::optional<Bytes> read_watermark() override { return watermark; }
  std::optional<Faults> read_faults() override { return faults; }
  std::optional<Work> read_work() override { return work; }
  void note_neighbours_spike(Bytes height) override { neighbours_spike = height; }

  void give_back_lazily(Bytes mib) { reading_.lazy = mib * kMiB; }

  void hold(Bytes needed_mib, Bytes cache_mib) {
    reading_.needed = needed_mib * kMiB;
    reading_.charged = (needed_mib + cache_mib) * kMiB;
    reading_.parts.cache = cache_mib * kMiB;
    reading_.watermark = watermark;
  }
  void charge(Bytes mib) { reading_.charged = reading_.charged.value_or(0) + mib * kMiB; }
  bool stand() { return witness.stand(*this, peak, now); }
  Bytes spike_mib() {
    witness.hear(*this);
    return witness.testify(*this, peak, now).value_or(0) / kMiB;
  }

  SpikeWitness witness{false};
  Bytes watermark;
  Bytes peak;
  Faults faults;
  Work work;
  Bytes neighbours_spike = 0;
  Nanos now = kSecond;
  bool is_standing = false;
};

TEST_CASE("the witness stands only where a new peak would pass the watermark") {
  CHECK(StillJob(150, 100).is_standing);
  CHECK(StillJob(450, 400).is_standing);
  CHECK_FALSE(StillJob(450, 100).is_standing);
}

TEST_CASE("a rise of the watermark is a spike as far as faults explain it, or files do not") {
  StillJob job(150, 100);
  job.watermark = 214 * kMiB;
  job.work.host_disk_traffic = 64 * kMiB;
  SUBCASE("a temporary file") { CHECK(job.spike_mib() == 0); }
  SUBCASE("a tmpfs file") {
    job.work.host_disk_traffic = 0;
    CHECK(job.spike_mib() == 164);
  }
  SUBCASE("a tmpfs file, while another job writes to a disk") {
    job.work.written_in_calls = 64 * kMiB;
    CHECK(job.spike_mib() == 164);
  }
  SUBCASE("a tmpfs file that is allocated and not written, while another job writes to a disk") {
    job.work.faults = 1;
    CHECK(job.spike_mib() == 164);
  }
  SUBCASE("a temporary file of a process that has gone untold, while the others were at work") {
    job.work.faults = job.work.untold = 1;
    CHECK(job.spike_mib() == 0);
  }
  SUBCASE("a temporary file that is written through a pipe") {
    job.work = {64 * kMiB, 64 * kMiB, 128 * kMiB};
    CHECK(job.spike_mib() == 0);
  }
  SUBCASE("a little more memory, and then the removal of an old file") {
    job.work.host_disk_traffic = 0;
    job.watermark = 151 * kMiB;
    job.hold(100, 0);
    CHECK(job.spike_mib() == 0);
  }
  SUBCASE("huge pages on v2") {
    job.faults = {32, 32, 0};
    CHECK(job.spike_mib() == 164);
  }
  SUBCASE("huge pages of a neighbour's child") {
    job.faults = {140, 32, 0};
    job.work.of_neighbours = 140;
    CHECK(job.spike_mib() == 0);
    CHECK(job.neighbours_spike == 64 * kMiB);
  }
  SUBCASE("the command's huge pages, while a neighbour's child has come and gone") {
    job.faults = {140, 32, 0};
    job.work.faults = 32;
    job.work.of_neighbours = 108;
    CHECK(job.spike_mib() == 164);
  }
  SUBCASE("huge pages on v1, beside another job's") {
    job.faults = {32, 0, 900};
    CHECK(job.spike_mib() == 164);
  }
  SUBCASE("a temporary file on v1, beside another job's huge pages") {
    job.faults = {200, 0, 900, 16'000};
    CHECK(job.spike_mib() == 0);
  }
  SUBCASE("memory that is still growing") {
    job.faults = {40, 40, 0};
    job.hold(170, 50);
    CHECK(job.spike_mib() == 0);
  }
  SUBCASE("a spike that pushed cache out") {
    job.faults = {52, 52, 0};
    job.hold(100, 10);
    CHECK(job.spike_mib() == 204);
  }
}

TEST_CASE("a spike has its full height though the reading comes while it is being freed") {
  StillJob job(150, 100);
  job.watermark = 350 * kMiB;
  job.hold(180, 50);
  job.charge(30);
  SUBCASE("its pages") {
    job.faults.all = 200 * kMiB / page_size();
    CHECK(job.spike_mib() == 300);
  }
  SUBCASE("dentries beside a smaller spike") {
    job.faults.all = 170 * kMiB / page_size();
    CHECK(job.spike_mib() == 270);
  }
}

TEST_CASE("beneath the watermark, a spike is drawn only from faults that are surely the job's") {
  StillJob job(450, 400);
  SUBCASE("its own") {
    job.faults = {32, 32, 0};
    CHECK(job.spike_mib() == 164);
    CHECK(job.stand());
  }
  SUBCASE("the host's") {
    job.faults = {32, 0, 32};
    CHECK(job.spike_mib() == 0);
    job.now += 10 * kSecond;
    CHECK_FALSE(job.stand());
  }
}

TEST_CASE("the witness does not stand for a job that keeps faulting") {
  StillJob job(150, 100);
  job.faults.all = 100'000;
  job.now += kSecond;
  CHECK_FALSE(job.stand());
}

TEST_CASE("the witness does not stand where other jobs' traffic would hide an outsider's tmpfs file") {
  StillJob job(150, 100);
  const auto stands_after = [&](Bytes of_others, Bytes own) {
    job.work.host_disk_traffic += of_others + own;
    job.work.disk_traffic += own;
    job.now += kSecond;
    return job.stand();
  };
  CHECK(stands_after(64 * kMiB, 0));
  job.work.has_outsiders = true;
  CHECK_FALSE(stands_after(64 * kMiB, 0));
  CHECK(stands_after(kMiB, 64 * kMiB));
}

TEST_CASE("the top of a climb that ends between two readings is the watermark's") {
  StillJob job(150, 100);
  ClimbTop top;
  const auto step = [&](Bytes needed_mib, Bytes cache_mib, Bytes watermark_mib) {
    job.watermark = watermark_mib * kMiB;
    job.hold(needed_mib, cache_mib);
    return top.find(job, job.now += kMillisecond).value_or(0) / kMiB;
  };
  step(100, 50, 150);
  SUBCASE("needed memory") {
    CHECK(step(120, 50, 170) == 0);
    CHECK(step(0, 50, 185) == 135);
  }
  SUBCASE("a fall that is followed by the news of a kill") {
    step(120, 50, 170);
    step(110, 75, 185);
    step(0, 50, 185);
    CHECK(top.unseen() == 15 * kMiB);
    job.now += 2 * kSecond;
    step(0, 50, 185);
    CHECK(top.unseen() == 0);
  }
  SUBCASE("a kill that is found before the fall") {
    step(120, 50, 170);
    job.watermark = 185 * kMiB;
    job.hold(125, 50);
    CHECK(top.find(job, job.now += kMillisecond, true) == 135 * kMiB);
    CHECK(top.unseen() == 10 * kMiB);
  }
  SUBCASE("a climb that has paused") {
    CHECK(step(120, 50, 170) == 0);
    CHECK(step(120, 50, 170) == 0);
    CHECK(step(0, 50, 185) == 135);
  }
  SUBCASE("a fall that began between the readings of usage and of memory.stat") {
    CHECK(step(120, 50, 170) == 0);
    CHECK(step(125, 60, 185) == 0);
    CHECK(step(0, 50, 185) == 135);
  }
  SUBCASE("memory that is given back lazily, before more is taken") {
    CHECK(step(120, 50, 170) == 0);
    job.give_back_lazily(120);
    CHECK(step(15, 170, 185) == 0);
  }
  SUBCASE("a temporary file in a pause") {
    CHECK(step(120, 50, 170) == 0);
    CHECK(step(120, 65, 185) == 0);
    CHECK(step(0, 50, 185) == 0);
  }
  SUBCASE("cache") {
    CHECK(step(100, 70, 170) == 0);
    CHECK(step(100, 0, 185) == 0);
  }
  SUBCASE("a watermark from an earlier time") {
    CHECK(step(100, 50, 185) == 0);
    CHECK(step(120, 50, 185) == 0);
    CHECK(step(0, 50, 185) == 0);
  }
  SUBCASE("a watermark that the climb cannot have reached") {
    CHECK(step(120, 50, 170) == 0);
    CHECK(step(0, 50, 900) == 0);
  }
}

TEST_CASE("the top of a climb is no higher than the watermark, though memory.stat was read after usage") {
  StillJob job(100, 100);
  ClimbTop top;
  for (const auto& [needed, cache] : {std::pair(100, 0), {120, -3}, {140, -3}}) {
    job.hold(needed, cache);
    top.find(job, job.now += kMillisecond);
  }
  job.watermark = 150 * kMiB;
  job.hold(0, 0);
  CHECK(top.find(job, job.now += kMillisecond) == 150 * kMiB);
}

TEST_CASE("the top of a climb is charged no more than the watermark, though usage was read before the fall") {
  auto reader = std::make_unique<StillJob>(100, 100);
  StillJob& job = *reader;
  job.hold(100, 0);
  SegmentLog log(
      Target{std::move(reader)}, job.now, [] {}, std::nullopt);
  for (const auto& [needed, unneeded] : {std::pair(100, 0), {120, 0}, {140, 0}, {40, 90}}) {
    job.watermark = (needed == 40 ? 150 : needed) * kMiB;
    job.hold(needed, unneeded);
    log.read(job.now += kMillisecond, Depth::kTick);
  }
  CHECK(log.open_peaks().needed == 150 * kMiB);
  CHECK(log.open_peaks().charged == 150 * kMiB);
}

TEST_CASE("a rest is not missed, and a mark takes back what is left of it") {
  Schedule schedule(0, kMillisecond, 0);
  schedule.served(kMillisecond, kMillisecond, 0);
  schedule.rest_until(26 * kMillisecond);
  CHECK(schedule.deadline() == 26 * kMillisecond);
  CHECK(schedule.end_rest(10'500 * kMicrosecond));
  CHECK(schedule.deadline() == 11 * kMillisecond);
  CHECK(schedule.counts().rested == 9 * kMillisecond);
  CHECK(schedule.counts().missed == 0);
  CHECK_FALSE(schedule.end_rest(10'600 * kMicrosecond));
}

}  // namespace
}  // namespace jobgauge
