#include "core/proc/held_files.hpp"

#include <doctest/doctest.h>

#include <functional>

#include "core/os/pages.hpp"

namespace jobgauge::proc {
namespace {

constexpr Bytes kLargeSize = 100 * kMiB;
constexpr FileId kLargeFile{1, 1};

// A job with one large file, of which process 7 is the only holder. It has a pipe too.
struct JobWithFile {
  HeldFiles files;
  OpenFileScan scan{{{kLargeFile, {kLargeSize}}}, {{7, {{}, {}, true}}}};
  OpenFileScan::File& file = scan.files[kLargeFile];
  OpenFileScan::Holder& holder = scan.holders[7];

  void scan_after(const Traffic& gain) {
    holder.traffic += gain;
    holder.of_threads += gain;
    files.take_in(scan, holder.traffic);
  }

  static Traffic hidden_reads(Bytes bytes) {
    Traffic gain;
    gain.from_cache_at_most = bytes;
    gain.read_calls = bytes / (4 * kKiB);
    return gain;
  }

  static Traffic writes(std::int64_t calls, Bytes each, Bytes dirtied) {
    Traffic gain;
    gain.write_calls = calls;
    gain.written = calls * each;
    gain.dirtied = dirtied;
    return gain;
  }
};

TEST_CASE_FIXTURE(JobWithFile, "a reader's offsets show a third pass, however much it reads besides") {
  const auto pass = [&] {
    for (Bytes tenth = 1; tenth <= 10; ++tenth) {
      file.readers[7] = tenth * kLargeSize / 10;
      scan_after(hidden_reads(kLargeSize));
    }
    return files.bytes();
  };
  CHECK(pass() == 0);
  CHECK(pass() == 0);
  CHECK(pass() == kLargeSize);
}

TEST_CASE("a file in a tmpfs explains only as much reading as its readers have moved through") {
  HeldFiles files;
  Traffic traffic;
  const auto explained_after = [&](Bytes read, pid_t reader, Bytes offset) {
    OpenFileScan scan;
    scan.in_tmpfs[{reader, kLargeFile}] = {kLargeSize, offset};
    traffic.from_cache_at_most = traffic.from_cache += read;
    files.take_in(scan, traffic);
    return files.read_of_tmpfs() / kMiB;
  };
  CHECK(explained_after(500 * kMiB, 7, 10 * kMiB) == 10);
  CHECK(explained_after(500 * kMiB, 7, 30 * kMiB) == 30);
  CHECK(explained_after(500 * kMiB, 8, 40 * kMiB) == 140);
  CHECK(explained_after(5 * kMiB, 8, 90 * kMiB) == 145);
}

TEST_CASE_FIXTURE(JobWithFile, "a reader that jumps about has gone no further than it has read") {
  for (int turn = 0; turn < 100; ++turn) {
    file.readers[7] = turn % 2 * kLargeSize;
    scan_after(hidden_reads(kMiB));
  }
  CHECK(files.bytes() == 0);
}

TEST_CASE_FIXTURE(JobWithFile,
                  "lookups that writes hide count only if the process can have read nothing but files") {
  file.readers[7] = 0;
  const auto look_up = [&](bool is_sure) {
    for (int turn = 0; turn < 5; ++turn) {
      holder.is_fed = !is_sure;
      scan_after(hidden_reads(kLargeSize));
    }
    return files.bytes();
  };
  CHECK(look_up(false) == 0);
  CHECK(look_up(true) == kLargeSize);
}

TEST_CASE_FIXTURE(JobWithFile, "a tiny read counts for a page, unless it follows on from the one before") {
  constexpr Bytes kCalls = 10'000;
  std::function<Bytes(Bytes)> offset_at;
  Bytes working = kLargeSize;
  Nanos interval = kSecond;
  SUBCASE("by position") {
    offset_at = [](Bytes /*turn*/) { return 0; };
  }
  SUBCASE("after a seek") {
    offset_at = [](Bytes turn) { return turn % 2 * kMiB; };
  }
  SUBCASE("in order") {
    offset_at = [](Bytes turn) { return (turn + 1) * kCalls * 32; };
    working = 0;
  }
  SUBCASE("too rare to be told from polling") {
    offset_at = [](Bytes /*turn*/) { return 0; };
    interval = 60 * kSecond;
    working = 20 * kCalls * 32 * 2 / 5;
  }
  for (Bytes turn = 0; turn < 20; ++turn) {
    scan.began_at += interval;
    file.readers[7] = offset_at(turn);
    scan_after({kCalls * 32, kCalls * 32, 0, kCalls});
  }
  CHECK(files.bytes() == working);
}

TEST_CASE_FIXTURE(JobWithFile, "tiny reads that the job's own writes explain are of a pipe") {
  constexpr Bytes kCalls = 10'000;
  file.readers[7] = 0;
  for (int turn = 0; turn < 20; ++turn) scan_after({0, kCalls * 32, 0, kCalls, kCalls * 32});
  CHECK(files.bytes() == 0);
}

TEST_CASE_FIXTURE(JobWithFile, "large reads by position are in doubt, unless they come to whole passes") {
  file.readers[7] = 0;
  int mebibytes = 50;
  Bytes doubtful = 0;
  scan_after({});
  SUBCASE("half as much as the file") { doubtful = 20 * kMiB; }
  SUBCASE("one pass") { mebibytes = 100; }
  SUBCASE("one and a half") {
    mebibytes = 150;
    doubtful = 60 * kMiB;
  }
  SUBCASE("two") { mebibytes = 200; }
  SUBCASE("at first from the disk") { scan_after({0, 0, 10 * kMiB, 10}); }
  for (int turn = 0; turn < mebibytes; ++turn) scan_after({kMiB, kMiB, 0, 1});
  CHECK(files.bytes() == 0);
  CHECK(files.with_doubts() == doubtful);
  files.take_in({}, holder.traffic);
  CHECK(files.with_doubts() == doubtful);
}

TEST_CASE_FIXTURE(JobWithFile, "an idle file is not put in doubt by what other processes read") {
  file.readers[7] = 0;
  Traffic of_job;
  for (int turn = 0; turn < 50; ++turn) files.take_in(scan, of_job += {kMiB, kMiB, 0, 1});
  CHECK(files.with_doubts() == 0);
}

TEST_CASE_FIXTURE(JobWithFile, "a file that is only glimpsed now and then is left to the census") {
  file.readers[7] = kMiB;
  bool stays_open = false;
  SUBCASE("glimpsed") {}
  SUBCASE("open all the while") { stays_open = true; }
  for (int turn = 0; turn < 10; ++turn) {
    scan_after({});
    if (!stays_open) files.take_in({}, holder.traffic);
  }
  CHECK(files.knows(kLargeFile) == stays_open);
}

TEST_CASE_FIXTURE(JobWithFile, "so is one of which the glimpses have shown only a part of the lookups") {
  file.readers[7] = 0;
  scan_after({});
  files.take_in({}, holder.traffic += {kLargeSize / 2, kLargeSize / 2, 0, 12'800});
  scan_after({kLargeSize / 2, kLargeSize / 2, 0, 12'800});
  CHECK(files.bytes() == 20 * kMiB);
  CHECK_FALSE(files.knows(kLargeFile));
  CHECK(files.known_bytes() == 0);
}

TEST_CASE_FIXTURE(JobWithFile,
                  "writes to pages that are already dirty hide no lookups, as those to a pipe do") {
  file.readers[7] = 0;
  Bytes working = 0;
  SUBCASE("to a pipe") {}
  SUBCASE("to the file") {
    file.rewriters = {7};
    working = kLargeSize;
  }
  for (int turn = 0; turn < 5; ++turn)
    scan_after(hidden_reads(kLargeSize) += writes(1000, kLargeSize / 1000, 0));
  CHECK(files.bytes() == working);
}

TEST_CASE_FIXTURE(JobWithFile, "an operation of io_uring is a lookup, unless plain calls go with it") {
  constexpr std::uint32_t kEach = 1000;
  file.readers[7] = 0;
  Traffic calls;
  Bytes working = 10 * Bytes{kEach} * page_size() * 2 / 5;
  SUBCASE("alone") {}
  SUBCASE("of an event loop") {
    calls = writes(kEach, 1, 0);
    working = 0;
  }
  for (std::uint32_t turn = 1; turn <= 10; ++turn) {
    scan.rings = {{1, turn * kEach}};
    scan_after(calls);
  }
  CHECK(files.bytes() == working);
}

TEST_CASE_FIXTURE(JobWithFile, "time in the kernel stands for the bytes that are read asynchronously") {
  file.readers[7] = 0;
  Traffic gain;
  Bytes working = kLargeSize;
  SUBCASE("through Linux AIO") { holder.has_aio = true; }
  SUBCASE("through a ring that is always busy") { scan.rings = {{1, std::nullopt}}; }
  SUBCASE("in a few large operations") { scan.rings = {{1, 500}}; }
  SUBCASE("but not beside an idle ring") {
    scan.rings = {{1, 0}};
    working = 0;
  }
  SUBCASE("nor if the reads were from the disk") {
    holder.has_aio = true;
    gain.from_disk = kLargeSize;
    working = 0;
  }
  scan.began_at = kSecond;
  holder.system_time = 100 * kMillisecond;
  scan_after(gain);
  CHECK(files.bytes() == working);
}

TEST_CASE_FIXTURE(JobWithFile, "writes count only where they fill parts of pages here and there") {
  file.rewriters = {7};
  const Bytes pages = 10 * kMiB / page_size();
  Bytes working = 0;
  SUBCASE("whole pages") { scan_after(writes(pages, page_size(), 10 * kMiB)); }
  SUBCASE("small pieces in order") { scan_after(writes(100 * pages, page_size() / 100, 10 * kMiB)); }
  SUBCASE("through a mapping") { scan_after(writes(3, 100, kLargeSize)); }
  SUBCASE("scattered") {
    scan_after(writes(pages, 100, 10 * kMiB));
    working = 20 * kMiB;
  }
  CHECK(files.bytes() == working);
}

}  // namespace
}  // namespace jobgauge::proc
