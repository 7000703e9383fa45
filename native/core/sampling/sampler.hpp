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
#include "core/sampling/adaptive_watch.hpp"

namespace jobgauge {

// The CPU time that adaptive watches are slowed down to stay within.
struct BudgetSpec {
  double share = 0;
  // If this is false, only the sampling thread's time counts.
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

  // These three take the target's first reading. The sampler lets go of a watch some time after it has ended.
  std::shared_ptr<Watch> start(Target target, Nanos interval, std::function<void()> on_event);
  std::shared_ptr<Watch> start_resting(Target target, Nanos interval, std::function<void()> on_event);
  std::shared_ptr<AdaptiveWatch> start_adaptive(Target target, std::function<void()> on_event,
                                                const Past& past, Nanos recent_window);

  // Keeps the thread to these CPUs. Throws std::system_error if it may use none of them.
  void pin(const std::vector<int>& cpus);

  // The clock of the thread's CPU time.
  [[nodiscard]] clockid_t cpu_clock();

  // How many times longer than wanted the budget makes the intervals at present.
  [[nodiscard]] double stretch() const { return stretch_; }

  // How many watches share its budget. A watch can outlive the sampler.
  [[nodiscard]] std::shared_ptr<const std::atomic<size_t>> watch_count() const { return watch_count_; }

 private:
  void add(std::shared_ptr<Watch> watch);
  void run(const std::optional<BudgetSpec>& budget);

  // Deadlines count from a whole millisecond, as the kernel's own ticks do, so that the two share an
  // interrupt.
  const Nanos epoch_ = monotonic_now() / kMillisecond * kMillisecond;
  // A watch that rests can wake the thread, and can outlive the sampler.
  std::shared_ptr<Sleeper> sleeper_ = std::make_shared<Sleeper>();
  std::mutex mutex_;
  std::vector<std::shared_ptr<Watch>> arriving_;
  bool stopping_ = false;
  std::atomic<double> stretch_{1};
  std::shared_ptr<std::atomic<size_t>> watch_count_ = std::make_shared<std::atomic<size_t>>(0);
  std::thread thread_;
};

}  // namespace jobgauge
