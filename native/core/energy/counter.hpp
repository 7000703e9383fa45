// /sys/class/powercap/intel-rapl:0/energy_uj     /sys/cray/pm_counters/energy
// 240422366267                                   48100000 J 1784929200280410 us
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/energy/usage.hpp"

namespace jobgauge::energy {

struct CounterSpec {
  Kind kind = Kind::kRapl;
  std::string path;
  double joules_per_count = 1;
  // The count at which it starts again from 0, or 0 if it never does.
  std::int64_t wraps_at = 0;
  // A file whose number changes when the counter has been reset, if there is one.
  std::string epoch_path;
};

struct CounterReading {
  Nanos time = 0;
  std::int64_t count = 0;
  std::optional<std::int64_t> epoch;
};

// Returns nothing if the counter was reset in between, or may have wrapped more than once.
std::optional<double> joules_between(const CounterSpec& spec, const CounterReading& before,
                                     const CounterReading& after);

class Counter {
 public:
  Counter(CounterSpec spec, Nanos now);

  [[nodiscard]] Kind kind() const { return spec_.kind; }

  // The joules since the last call that could read it, or nothing if they cannot be known.
  std::optional<double> advance(Nanos now);

 private:
  [[nodiscard]] std::optional<CounterReading> read(Nanos now) const;

  CounterSpec spec_;
  std::optional<CounterReading> last_;
};

}  // namespace jobgauge::energy
