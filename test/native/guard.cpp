#include "core/guard/guard.hpp"

#include <doctest/doctest.h>

#include <random>

#include "mock_cgroup.hpp"

namespace jobgauge::guard {
namespace {

constexpr Terms kTerms{512 * kMiB, 1024 * kMiB, 64 * kMiB, 128 * kMiB};

TEST_CASE("a loan begins at the margin, and is cut to the pool and the ceiling") {
  CHECK(loan_for(448 * kMiB, 512 * kMiB, kTerms, 9999 * kMiB) == 0);
  CHECK(loan_for(450 * kMiB, 512 * kMiB, kTerms, 9999 * kMiB) == 130 * kMiB);
  CHECK(loan_for(450 * kMiB, 512 * kMiB, kTerms, 20 * kMiB) == 20 * kMiB);
  CHECK(loan_for(450 * kMiB, 512 * kMiB, kTerms, -20 * kMiB) == 0);
  CHECK(loan_for(990 * kMiB, 1000 * kMiB, kTerms, 9999 * kMiB) == 24 * kMiB);
}

struct Job : MockCgroup {
  explicit Job(const std::string& name) : MockCgroup(name) { set_limit(kTerms.requested); }

  void set_high(Bytes bytes) const { std::ofstream(folder() / "memory.high") << bytes; }
  [[nodiscard]] Bytes limit(const char* file = "memory.max") const {
    return CounterFile(AT_FDCWD, (folder() / file).c_str()).read_number().value_or(0);
  }
  [[nodiscard]] std::unique_ptr<GuardedCgroup> start_guarding(Pool& pool) const {
    auto cgroup = std::make_unique<GuardedCgroup>(folder(), cgroup::Version::kV2, 0);
    cgroup->set_terms(kTerms, true, pool);
    return cgroup;
  }
};

TEST_CASE("a job that takes 40 MiB a millisecond is checked before each of its limits") {
  const Job job("fast");
  Pool pool{1024 * kMiB};
  const auto cgroup = job.start_guarding(pool);
  for (Nanos now = kSecond; job.limit() < kTerms.ceiling; now = cgroup->check(now, pool)) {
    const Bytes held = (now - kSecond) / kMillisecond * 40 * kMiB;
    REQUIRE(held < job.limit());
    job.hold(held);
  }
}

TEST_CASE("memory.max and memory.high both have the loan, however Slurm's two writes fall between checks") {
  for (const Bytes given_hard : {kTerms.requested, 560 * kMiB, 900 * kMiB}) {
    for (const std::string_view order : {"MH", "M.H", "HM", "H.M", "M..H", "H..M"}) {
      CAPTURE(given_hard);
      CAPTURE(order);
      const Job job("two-writes");
      job.set_limit(given_hard);
      job.set_high(kTerms.requested);
      Pool pool{1024 * kMiB};
      const auto cgroup = job.start_guarding(pool);
      job.hold(480 * kMiB);
      Nanos now = 0;
      for (const char event : "." + std::string(order) + ".") {
        if (event == 'M') job.set_limit(given_hard);
        if (event == 'H') job.set_high(kTerms.requested);
        if (event == '.') cgroup->check(now += kSecond, pool);
      }
      // The job uses 480 MiB, and is lent the margin and the increment beyond that.
      CHECK(job.limit("memory.high") == 672 * kMiB);
      CHECK(job.limit() == std::max(672 * kMiB, given_hard));
      CHECK(pool.lent == 160 * kMiB);
    }
  }
}

TEST_CASE("a job that is thawed before its first check has its loan") {
  const Job job("inherited");
  job.hold(480 * kMiB);
  Pool pool{1024 * kMiB};
  job.start_guarding(pool)->thaw(pool);
  CHECK(job.limit() == 672 * kMiB);
}

TEST_CASE("no order of growth, resets, ends and crashes passes a ceiling or lends the same memory twice") {
  constexpr Bytes kPool = 700 * kMiB;
  const std::array<Job, 3> jobs{Job("a"), Job("b"), Job("c")};
  std::array<std::unique_ptr<GuardedCgroup>, 3> cgroups;
  Pool pool;
  const auto restart = [&] {
    pool = {kPool};
    for (size_t index = 0; index < jobs.size(); ++index) cgroups[index] = jobs[index].start_guarding(pool);
  };
  restart();

  std::seed_seq seed{2026};
  std::mt19937 random(seed);
  Bytes most_lent = 0;
  for (Nanos now = kSecond; now < 3000 * kSecond; now += kSecond) {
    const size_t index = random() % jobs.size();
    const Job& job = jobs[index];
    const auto event = random() % 12;
    if (event < 2) {
      job.hold(0);
      job.set_limit(kTerms.requested);
    } else if (event == 2) {
      restart();
    } else {
      job.hold(job.limit() - static_cast<Bytes>(random() % (100 * kMiB)));
    }
    if (event == 1) {
      cgroups[index]->repay(pool);
      cgroups[index] = job.start_guarding(pool);
    }
    cgroups[index]->check(now, pool);

    Bytes lent = 0;
    for (const Job& each : jobs) lent += each.limit() - kTerms.requested;
    REQUIRE(job.limit() <= kTerms.ceiling);
    REQUIRE(lent <= kPool);
    REQUIRE(lent == pool.lent);
    most_lent = std::max(most_lent, lent);
  }
  CHECK(most_lent == kPool);
}

}  // namespace
}  // namespace jobgauge::guard
