#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/energy/counter.hpp"
#include "core/energy/gpu_power.hpp"
#include "core/os/child.hpp"

namespace jobgauge::energy {

struct MeterSpec {
  // No two count the same joule.
  std::vector<CounterSpec> counters;
  // Empty to leave GPUs out.
  std::string nvidia_smi;
};

// A node's energy. Its thread reads the counters often enough to see every wrap, and listens to nvidia-smi.
// Any thread may call any method.
class Meter {
 public:
  // By `Kind`. Here a usage's `joules` are those of one unit of weight.
  using Totals = Usages;

  // Throws std::system_error if the thread cannot be started.
  explicit Meter(const MeterSpec& spec);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // Without `read_now`, they are up to a second old.
  Totals totals(bool read_now);

  // Changes the sum of the weights that energy is shared by, and returns the totals at that instant.
  Totals add_weight(std::int64_t change);

  // That of nvidia-smi, or 0.
  [[nodiscard]] pid_t helper_pid() const { return helper_pid_; }

 private:
  void run();
  void start_helper();
  void hear_helper();
  void read_all();

  const std::string nvidia_smi_;
  const Descriptor stop_;
  // These two are the thread's, once it has started.
  std::unique_ptr<Child> helper_;
  Nanos helper_started_at_ = 0;
  std::atomic<pid_t> helper_pid_{0};

  std::mutex mutex_;
  std::vector<Counter> counters_;
  GpuPower gpus_;
  Totals totals_;
  std::int64_t weight_ = 0;
  Nanos read_at_;
  std::thread thread_;
};

}  // namespace jobgauge::energy
