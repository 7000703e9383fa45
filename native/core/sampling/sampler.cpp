#include "core/sampling/sampler.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/os/descriptor_table.hpp"
#include "core/os/thread.hpp"

namespace jobgauge {

Sampler::Sampler() {
  grow_descriptor_table();
  thread_ = start_thread("jobgauge-sample", [this] { run(); });
}

Sampler::~Sampler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  alarm_.ring();
  thread_.join();
}

std::shared_ptr<Watch> Sampler::start(std::unique_ptr<Source> source, Nanos interval,
                                      std::function<void()> on_event) {
  auto watch = std::make_shared<Watch>(std::move(source), epoch_, interval, std::move(on_event));
  {
    const std::lock_guard lock(mutex_);
    arriving_.push_back(watch);
  }
  alarm_.ring();
  return watch;
}

clockid_t Sampler::cpu_clock() {
  clockid_t clock{};
  pthread_getcpuclockid(thread_.native_handle(), &clock);
  return clock;
}

void Sampler::run() {
  request_prompt_wakeups();
  std::vector<std::shared_ptr<Watch>> watches;
  Nanos cpu_mark = read_clock(CLOCK_THREAD_CPUTIME_ID);
  for (Nanos deadline = kNever;;) {
    if (alarm_.sleep_until(deadline)) {
      const std::lock_guard lock(mutex_);
      if (stopping_) return;
      watches.insert(watches.end(), arriving_.begin(), arriving_.end());
      arriving_.clear();
    }
    deadline = kNever;
    for (auto& watch : watches) {
      const Nanos next = watch->serve(cpu_mark);
      if (next == kNever) watch.reset();
      deadline = std::min(deadline, next);
    }
    watches.erase(std::remove(watches.begin(), watches.end(), nullptr), watches.end());
  }
}

}  // namespace jobgauge
