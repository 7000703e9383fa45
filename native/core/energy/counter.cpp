#include "core/energy/counter.hpp"

#include <utility>

#include "core/os/counter_file.hpp"

namespace jobgauge::energy {
namespace {

// No single zone whose counter wraps can draw this much.
constexpr double kMostWatts = 2000;

// The counters are read once a second and at marks, which is too seldom for holding them open to pay.
std::optional<std::int64_t> number_in(const std::string& path) {
  return path.empty() ? std::nullopt : CounterFile(AT_FDCWD, path.c_str()).read_number();
}

}  // namespace

std::optional<double> joules_between(const CounterSpec& spec, const CounterReading& before,
                                     const CounterReading& after) {
  if (before.epoch && after.epoch && before.epoch != after.epoch) return std::nullopt;
  const double joules = static_cast<double>(after.count - before.count) * spec.joules_per_count;
  if (spec.wraps_at == 0) return joules >= 0 ? std::optional(joules) : std::nullopt;

  const double range = static_cast<double>(spec.wraps_at) * spec.joules_per_count;
  const double most = kMostWatts * (to_seconds(after.time - before.time) + 1);
  if (most >= range) return std::nullopt;
  if (joules >= 0) return joules;
  // A fall that no wrap can explain is a reset, as after a suspension.
  const double wrapped = joules + range;
  return wrapped >= 0 && wrapped <= most ? std::optional(wrapped) : std::nullopt;
}

Counter::Counter(CounterSpec spec, Nanos now) : spec_(std::move(spec)), last_(read(now)) {}

std::optional<CounterReading> Counter::read(Nanos now) const {
  const auto epoch = number_in(spec_.epoch_path);
  const auto count = number_in(spec_.path);
  if (!count || epoch != number_in(spec_.epoch_path)) return std::nullopt;
  return CounterReading{now, *count, epoch};
}

std::optional<double> Counter::advance(Nanos now) {
  const auto reading = read(now);
  if (!reading) return std::nullopt;
  const auto before = std::exchange(last_, reading);
  return before ? joules_between(spec_, *before, *reading) : std::nullopt;
}

}  // namespace jobgauge::energy
