#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/energy/counter.hpp"
#include "core/energy/gpu_power.hpp"
#include "core/os/child.hpp"
#include "core/proc/own_helpers.hpp"

namespace jobgauge::energy {

struct MeterSpec {
  // No two of these count the same joule.
  std::vector<CounterSpec> counters;
  // The path of nvidia-smi, or empty to leave GPUs out.
  std::string nvidia_smi;
};

// A node's energy. Its thread reads the counters often enough to see every wrap, and listens to nvidia-smi.
// Any thread may call any method.
class Meter {
 public:
  // In the meter's totals, a usage's `joules` are those of one unit of weight.
  using Totals = Usages;

  // Throws std::system_error if the thread cannot be started.
  explicit Meter(const MeterSpec& spec);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // Without `read_now`, the totals are up to a second old.
  Totals totals(bool read_now);

  // Changes the sum of the weights that energy is shared by, and returns the totals at that instant.
  Totals add_weight(std::int64_t change);

 private:
  struct Helper {
    explicit Helper(const std::vector<std::string>& words) : child(words), declared(child.pid()) {}
    Child child;
    proc::OwnHelper declared;
  };

  void run();
  void start_helper();
  void hear_helper();
  void read_all();

  const std::string nvidia_smi_;
  const Descriptor stop_;
  // Only the meter's thread uses these two, once it has started.
  std::unique_ptr<Helper> helper_;
  Nanos helper_started_at_ = 0;

  std::mutex mutex_;
  std::vector<Counter> counters_;
  GpuPower gpus_;
  Totals totals_;
  std::int64_t weight_ = 0;
  Nanos read_at_;
  std::thread thread_;
};

}  // namespace jobgauge::energy
