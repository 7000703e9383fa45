#include <doctest/doctest.h>

#include <condition_variable>

#include "core/gpu/account.hpp"
#include "core/gpu/monitor.hpp"

namespace jobgauge::gpu {
namespace {

// Gives an account a round each second. The target's processes are 10 and 11.
struct GpuRounds {
  explicit GpuRounds(std::vector<std::string> given = {}) { account.give(std::move(given)); }

  void take(const std::string& lines, Nanos span = kSecond) {
    Round round = RoundParser().take(lines + "round 0 0 0\n").at(0);
    round.from = now;
    round.to = now += span;
    account.take(round, [this] { return ours; });
  }

  [[nodiscard]] std::string uuids() const {
    std::string all;
    for (const Use& use : account.of_whole(now).each) all += use.uuid;
    return all;
  }
  [[nodiscard]] Use first() const { return account.of_segment(now).each.at(0); }
  [[nodiscard]] energy::Usage energy() const { return account.energy(now).value_or(energy::Usage{-1}); }

  Nanos now = kSecond;
  std::vector<pid_t> ours{10, 11};
  Account account{{true, Billing::kOwn}, now};
};

TEST_CASE("a round comes whole through output in any pieces, among lines of other kinds") {
  const std::string text = "gpu GPU-a 0 - 1 80 970 - A name\nprocess 42 7 -\nround 1 2 3\n";
  RoundParser parser;
  std::string again;
  const std::string output = "process 1 2 3\nproblem none\n" + text + text;
  for (const char byte : output) {
    for (const Round& round : parser.take({&byte, 1})) again += format_round(round);
  }
  CHECK(again == text + text);
}

TEST_CASE("on a shared GPU, memory and time are the target's own, and power is split by work") {
  GpuRounds rounds;
  rounds.take("gpu A 0 0 0 99 800 400000 n\nprocess 10 5 100\nprocess 11 6 100\nprocess 20 70 600\n");
  CHECK(rounds.first().peak_memory == 11);
  CHECK(rounds.first().busy == kSecond / 5);
  CHECK(rounds.energy().joules == doctest::Approx(100));
  rounds.account.open_segment();
  rounds.take("gpu A 0 0 0 99 800 400000 n\nprocess 10 - -\nprocess 20 70 -\n");
  CHECK(!rounds.first().peak_memory);
  CHECK(rounds.first().untold == kSecond);
  CHECK(rounds.energy().joules == doctest::Approx(100 + 200));
  CHECK(rounds.energy().node_joules == doctest::Approx(800));
}

TEST_CASE("an idle GPU is billed to the target only if it was given") {
  GpuRounds given({"1"});
  GpuRounds passing;
  for (GpuRounds* rounds : {&given, &passing}) {
    rounds->take("gpu A 0 0 0 9 - 50000 n\ngpu B 1 1 0 9 0 70000 n\nprocess 10 5 -\n");
    rounds->take("gpu A 0 0 0 9 - 50000 n\ngpu B 1 1 0 9 - 70000 n\n");
    CHECK(rounds->uuids() == "B");
  }
  CHECK(given.energy().joules == doctest::Approx(140));
  CHECK(passing.energy().joules == doctest::Approx(70));
}

TEST_CASE("given GPUs are found by UUID, by being all that there are, or by the numbers that use bears out") {
  const auto found = [](const char* id, const std::string& first, const std::string& second) {
    GpuRounds rounds({id});
    rounds.take(first + second);
    rounds.take(first + second + "process 10 5 -\n");
    return rounds.uuids();
  };
  CHECK(found("A", "gpu A 0 1 0 9 - - n\n", "gpu B 1 0 0 9 - - n\n") == "AB");
  CHECK(found("3", "gpu A 0 3 0 9 - - n\n", "gpu B - - 0 9 - - n\n") == "AB");
  CHECK(found("0", "gpu A 0 0 0 9 - - n\n", "gpu B 1 1 0 9 - - n\n") == "AB");
  CHECK(found("0", "gpu A 0 1 0 9 - - n\n", "gpu B 1 0 0 9 - - n\n") == "B");
}

TEST_CASE("a process that joins the target late is found") {
  GpuRounds rounds;
  for (int round = 0; round < 9; ++round) {
    if (round == 5) rounds.ours = {20};
    rounds.take("gpu A 0 0 0 9 - - n\nprocess 20 5 -\n");
  }
  CHECK(rounds.uuids() == "A");
}

TEST_CASE("the time of a hang or of a lost GPU is neither busy nor idle, and its energy is missed") {
  GpuRounds rounds;
  const std::string busy = "gpu A 0 0 0 9 1000 100000 n\nprocess 10 5 -\n";
  rounds.take(busy);
  CHECK(!rounds.account.of_segment(rounds.now + 6 * kSecond).each.at(0).memory);
  rounds.take(busy, 30 * kSecond);
  rounds.take("gpu A 0 0 2 9 - - n\n");
  CHECK(rounds.account.of_whole(rounds.now).seen == 2 * kSecond);
  CHECK(rounds.first().busy == kSecond);
  CHECK(rounds.first().untold == kSecond);
  CHECK(rounds.energy().joules == doctest::Approx(100 + 500));
  CHECK(rounds.energy().missed == (25 + 1) * kSecond);
}

TEST_CASE("a library that finds no driver gives no energy") {
  GpuRounds rounds;
  CHECK(rounds.account.energy(rounds.now));
  rounds.account.take({}, {});
  CHECK(!rounds.account.energy(rounds.now));
}

TEST_CASE("a reader that falls silent is killed and started again") {
  std::mutex mutex;
  std::condition_variable heard;
  std::vector<Nanos> pids;
  Monitor monitor({{"/bin/sh", "-c", "echo round 0 $$ 0; exec sleep 600"}, kSecond / 2});
  monitor.add([&](const Round& round) {
    const std::lock_guard lock(mutex);
    if (round.to != 0) pids.push_back(round.to);
    heard.notify_one();
    return true;
  });
  std::unique_lock lock(mutex);
  heard.wait(lock, [&] { return pids.size() >= 2; });
  CHECK(pids[0] != pids[1]);
}

}  // namespace
}  // namespace jobgauge::gpu
