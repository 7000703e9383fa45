#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "core/energy/counter.hpp"
#include "core/os/descriptor.hpp"

namespace jobgauge::energy {

// A node's energy, but for that of its GPUs. Its thread reads the counters often enough to see every wrap.
// Any thread may call any method.
class Meter {
 public:
  // In the meter's totals, a usage's `joules` are those of one unit of weight.
  using Totals = Usages;

  // No two counters may count the same joule. Throws std::system_error if the thread cannot be started.
  explicit Meter(const std::vector<CounterSpec>& counters);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // Without `read_now`, the totals are up to a second old.
  Totals totals(bool read_now);

  // Changes the sum of the weights that energy is shared by, and returns the totals at that instant.
  Totals add_weight(std::int64_t change);

 private:
  void run();
  void read_all();

  const Descriptor stop_;
  std::mutex mutex_;
  std::vector<Counter> counters_;
  Totals totals_;
  std::int64_t weight_ = 0;
  Nanos read_at_;
  std::thread thread_;
};

}  // namespace jobgauge::energy
