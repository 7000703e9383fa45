#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "core/energy/account.hpp"
#include "scratch_folder.hpp"

namespace jobgauge::energy {
namespace {

CounterSpec zone() { return {Kind::kRapl, "", 1e-6, 262'143'328'850, ""}; }

TEST_CASE("a counter that wraps loses nothing") {
  CHECK(joules_between(zone(), {0, 262'100'000'000}, {kSecond, 56'671'150}) == doctest::Approx(100));
}

TEST_CASE("a fall that no wrap explains, or a gap that could hide a wrap, gives no figure") {
  CHECK(!joules_between(zone(), {0, 100'000'000'000}, {kSecond, 5}));
  CHECK(!joules_between(zone(), {0, 5}, {1800 * kSecond, 6}));
}

TEST_CASE("accounts share by their weights at the time, and one without a weight gets the whole") {
  const ScratchFolder folder("energy");
  const std::string path = folder / "counter";
  const auto set = [&](int joules) {
    std::ofstream(path + ".new") << joules;
    std::filesystem::rename(path + ".new", path);
  };
  const auto joules = [](const Account& account) { return account.usages(true)[0].value_or(Usage{}).joules; };
  set(0);
  const auto meter = std::make_shared<Meter>(std::vector<CounterSpec>{{Kind::kPmCounters, path, 1, 0, ""}});
  const Account whole(meter, std::nullopt, {});
  const Account large(meter, 3, {});
  Account small(meter, 1, {});
  set(400);
  small.reweigh(2);
  set(900);
  CHECK(joules(large) == doctest::Approx(300 + 300));
  CHECK(joules(small) == doctest::Approx(100 + 200));
  CHECK(joules(whole) == doctest::Approx(900));
}

}  // namespace
}  // namespace jobgauge::energy
