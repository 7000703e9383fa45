#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/os/alarm.hpp"
#include "core/sampling/watch.hpp"

namespace jobgauge {

// The one thread that serves the ticks of any number of watches.
class Sampler {
 public:
  // Throws std::system_error if the thread cannot be started.
  Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  // The sampler lets go of a watch by itself, some time after the watch has ended.
  std::shared_ptr<Watch> start(std::unique_ptr<Source> source, Nanos interval,
                               std::function<void()> on_event);

  // The clock of the thread's CPU time.
  [[nodiscard]] clockid_t cpu_clock();

 private:
  void run();

  const Nanos epoch_ = monotonic_now();
  Alarm alarm_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Watch>> arriving_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace jobgauge
