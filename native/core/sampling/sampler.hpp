#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/os/clock.hpp"
#include "core/os/sleeper.hpp"
#include "core/sampling/watch.hpp"

namespace jobgauge {

// The CPU time that watches with a `Lifetime` are slowed down to stay within.
struct BudgetSpec {
  double share = 0;
  // Otherwise only the sampling thread's time counts.
  bool covers_process = false;
  // The CPU clock of a thread that does not count. It must outlive the sampler.
  std::optional<clockid_t> exempt;
};

// The one thread that serves the ticks of any number of watches.
class Sampler {
 public:
  // Throws std::system_error if the thread cannot be started.
  explicit Sampler(const std::optional<BudgetSpec>& budget = {});
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  // The sampler lets go of a watch by itself, some time after the watch has ended.
  std::shared_ptr<Watch> start(std::unique_ptr<TargetReader> source, Nanos interval,
                               std::function<void()> on_event, const std::optional<Lifetime>& lifetime = {});

  // Keeps the thread to these CPUs. Throws std::system_error if it may use none of them.
  void pin(const std::vector<int>& cpus);

  // The clock of the thread's CPU time.
  [[nodiscard]] clockid_t cpu_clock();

  // How many times longer than wanted the budget makes the intervals at present.
  [[nodiscard]] double stretch() const { return stretch_; }

 private:
  void run(const std::optional<BudgetSpec>& budget);

  // On a whole millisecond, as the kernel's own tick is, so that the two share an interrupt.
  const Nanos epoch_ = monotonic_now() / kMillisecond * kMillisecond;
  Sleeper sleeper_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Watch>> arriving_;
  bool stopping_ = false;
  std::atomic<double> stretch_{1};
  std::thread thread_;
};

}  // namespace jobgauge
