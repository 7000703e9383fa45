#include "core/proc/file_census.hpp"

#include <doctest/doctest.h>

#include <random>
#include <utility>

#include "core/os/pages.hpp"
#include "core/proc/mapped_pieces.hpp"
#include "core/proc/mappings.hpp"

namespace jobgauge::proc {
namespace {

constexpr Bytes kSize = 64 * kKiB;

struct Run {
  FileCensus census;
  Bytes read = 0;
  Bytes hidden = 0;
  std::uint64_t per_folder = 10'000'000;
  // Every tenth file is this many times as likely to be seen.
  unsigned odds_of_slow = 1;
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): every run must see the same files.
  std::mt19937 random{1};

  // Goes over the files whose inodes start at `first`, and sights about one in `one_in` of them each time.
  void go_over(std::uint64_t files, int passes, unsigned one_in, Bytes size = kSize,
               std::uint64_t first = 0) {
    for (std::uint64_t turn = 0; turn < files * passes; ++turn) {
      const std::uint64_t index = turn % files;
      const unsigned odds = index % 10 == 0 ? odds_of_slow : 1;
      const Sighting file{
          {1, 8 * (first + index)}, size, first + index / per_folder, std::min(per_folder, files)};
      if (random() % one_in < odds) census.add(file);
      read += size;
    }
  }

  [[nodiscard]] FileCensus::Estimate estimate() const {
    return census.estimate({{read, read + hidden}}, [](const FileId& /*id*/) { return false; });
  }

  void check_covers(Bytes bytes, double most_times = 1.05) const {
    CHECK(estimate().most >= bytes);
    CHECK(static_cast<double>(estimate().most) / static_cast<double>(bytes) <= most_times);
    CHECK(estimate().least <= bytes * 6 / 5);
  }
};

TEST_CASE_FIXTURE(Run, "a census covers a set of which it has seen a tenth") {
  go_over(20'000, 10, 100);
  check_covers(20'000 * kSize);
}

TEST_CASE_FIXTURE(Run, "a file that is seen once counts if nothing else explains many times its size") {
  const auto most_with = [&](Bytes unexplained) {
    return census.estimate({{0, 100 * kSize, unexplained}}, [](const FileId& /*id*/) { return false; }).most;
  };
  census.add({{1, 0}, kSize});
  CHECK(most_with(2 * kSize) == 0);
  CHECK(most_with(3 * kSize) == kSize);
  // These are a sample of one pass over many.
  go_over(99, 1, 5, kSize, 1);
  CHECK(most_with(100 * kSize) == 0);
}

TEST_CASE_FIXTURE(Run, "a census covers a set of which some files stay open ten times as long") {
  odds_of_slow = 10;
  SUBCASE("in one folder") {}
  SUBCASE("in many") { per_folder = 100; }
  SUBCASE("each in its own") { per_folder = 1; }
  go_over(20'000, 10, 200);
  check_covers(20'000 * kSize, per_folder == 1 ? 4 : 1.1);
}

TEST_CASE_FIXTURE(Run, "a few files that are read again do not count for their whole folder") {
  for (std::uint64_t turn = 0; turn < 1000; ++turn) census.add({{1, turn % 100}, kSize, 0, 1'000'000});
  read = 10'000 * kSize;
  check_covers(100 * kSize);
}

TEST_CASE_FIXTURE(Run, "a census covers a set of three passes") {
  go_over(20'000, 3, 30);
  check_covers(20'000 * kSize);
}

TEST_CASE_FIXTURE(Run, "a census covers more files than it keeps") {
  go_over(100'000, 5, 3);
  check_covers(100'000 * kSize);
}

TEST_CASE_FIXTURE(Run, "a census that has seen no file twice allows for as many as the reads do") {
  go_over(1'000'000, 3, 6000);
  check_covers(1'000'000 * kSize);
  CHECK(estimate().least == 0);
}

TEST_CASE_FIXTURE(Run, "files that are read once or twice do not count") {
  SUBCASE("once") { go_over(20'000, 1, 20); }
  SUBCASE("twice") { go_over(20'000, 2, 10); }
  SUBCASE("twice, and all are seen") { go_over(1000, 2, 1); }
  CHECK(estimate().most == 0);
}

TEST_CASE_FIXTURE(Run, "a set whose reads are hidden by writes counts, unless it has had only two passes") {
  const auto estimate_after = [&](int passes) {
    census = {};
    go_over(2000, passes, 3);
    hidden = 10 * std::exchange(read, 0);
    return estimate().most;
  };
  CHECK(estimate_after(1) == 0);
  CHECK(estimate_after(2) == 0);
  CHECK(estimate_after(3) == 2000 * kSize);
}

TEST_CASE_FIXTURE(Run, "one pass over other files neither adds to a set nor hides it") {
  go_over(20'000, 1, 10, kSize, 100'000);
  go_over(2000, 100, 500);
  check_covers(2000 * kSize);
}

TEST_CASE_FIXTURE(Run, "files that are each read a few times in a row are no set") {
  for (std::uint64_t turn = 0; turn < 4 * std::uint64_t{2000}; ++turn) {
    if (random() % 4 == 0) census.add({{1, turn / 4}, kSize, 0, 2000});
    read += kSize;
  }
  // The last few may yet be come back to.
  CHECK(estimate().most <= 3 * kSize);
}

TEST_CASE_FIXTURE(Run, "a file that is found further on each time has had one pass, if the reads agree") {
  const auto estimate_after = [&](Bytes read_mib, std::initializer_list<Bytes> offsets_mib) {
    census = {};
    Sighting file{{1, 1}, 100 * kMiB};
    for (const Bytes offset : offsets_mib) {
      file.offset = offset * kMiB;
      census.add(file);
    }
    hidden = read_mib * kMiB;
    return estimate().most / kMiB;
  };
  CHECK(estimate_after(300, {10, 40, 0, 90}) == 0);
  CHECK(estimate_after(300, {10, 90, 40}) == 100);
  CHECK(estimate_after(300, {0, 0, 0}) == 100);
  CHECK(estimate_after(300, {1, 2, 3}) == 100);
  CHECK(estimate_after(1000, {10, 40, 90}) == 100);
}

TEST_CASE_FIXTURE(Run, "files that the job has just written count only if they come back unchanged") {
  const auto estimate_if = [&](bool are_rewritten) {
    census = {};
    for (std::uint64_t turn = 0; turn < 1000; ++turn) {
      const auto modified_at = static_cast<Nanos>(are_rewritten ? turn : 1);
      census.add({{1, turn % 100}, kSize, 0, 100, 0, kSize, modified_at, true});
    }
    read = 1000 * kSize;
    return estimate().most;
  };
  CHECK(estimate_if(true) == 0);
  CHECK(estimate_if(false) == 100 * kSize);
}

TEST_CASE_FIXTURE(Run, "a large input neither counts nor hides the set") {
  go_over(1, 2, 1, 100'000 * kMiB, 1'000'000);
  go_over(1000, 10, 10);
  check_covers(1000 * kSize);
}

TEST_CASE_FIXTURE(Run, "a checkpoint that is loaded once does not swell the set") {
  go_over(1, 1, 1, 100 * kMiB, 1'000'000);
  go_over(20'000, 50, 500);
  check_covers(20'000 * kSize);
}

TEST_CASE_FIXTURE(Run, "files that are seen often count beside many that are read once") {
  go_over(100, 20, 1);
  go_over(20'000, 1, 10, kSize, 100);
  check_covers(100 * kSize);
}

TEST_CASE_FIXTURE(Run,
                  "pieces are a set once many come back, and a file that is mapped once is no part of it") {
  const auto sight = [&](std::uint64_t inode, std::int64_t piece) {
    census.add({{1, inode}, kSize, 0, 50, piece, 1000 * kSize});
  };
  const auto sight_at_random = [&](int count) {
    while (count-- > 0) sight(1, static_cast<std::int64_t>(random() % 1000));
  };
  for (std::int64_t piece = 0; piece < 1000; ++piece) sight(2, piece);
  sight_at_random(80);
  CHECK(census.estimate_pieces().most == 0);
  sight_at_random(300);
  CHECK(census.estimate_pieces().most == 1000 * kSize);
}

TEST_CASE("the small mappings of programs and libraries are left out") {
  const auto mappings = parse_mappings(
      "1000-2000 r--p 00000000 fe:00 5      /usr/lib/libc.so.6\n"
      "2000-3000 r-xp 00001000 fe:00 5      /usr/lib/libc.so.6\n"
      "3000-4000 rw-p 00000000 00:00 0      [heap]\n"
      "7f00a000-7f00c000 r--s 00010000 fe:00 6      /data/an index\n");
  REQUIRE(mappings.size() == 1);
  CHECK(mappings[0].path == "/data/an index");
  CHECK(mappings[0].start == 0x7f00a000);
  CHECK(mappings[0].end == 0x7f00c000);
  CHECK(mappings[0].offset == 0x10000);
}

TEST_CASE("a mapping that is listed again as it grows counts once") {
  const auto [below, above] = anonymous_around(
      "1000-2000 rw-p 00000000 00:00 0\nAnonymous:    4 kB\n"
      "8000-9000 rw-p 00000000 00:00 0\nAnonymous:    4 kB\n"
      "9000-b000 rw-p 00000000 00:00 0\nAnonymous:    8 kB\n"
      "8000-c000 rw-p 00000000 00:00 0\nAnonymous:   16 kB\n"
      "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0  [vsyscall]\nAnonymous:    0 kB\n",
      0x5000);
  CHECK(below == 4 * kKiB);
  CHECK(above == 16 * kKiB);
}

TEST_CASE_FIXTURE(Run, "a tiny file takes a page") {
  go_over(1000, 10, 1, 100);
  CHECK(estimate().most == 1000 * page_size());
}

}  // namespace
}  // namespace jobgauge::proc
