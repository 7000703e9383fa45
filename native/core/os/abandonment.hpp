#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "core/units.hpp"

namespace jobgauge {

// Tells a thread that its work is no longer wanted.
class Abandonment {
 public:
  void declare() {
    const std::lock_guard lock(mutex_);
    is_declared_ = true;
    declared_.notify_all();
  }

  explicit operator bool() const { return is_declared_; }

  // Returns early once the work has been abandoned.
  void sleep_for(Nanos time) const {
    std::unique_lock lock(mutex_);
    declared_.wait_for(lock, std::chrono::nanoseconds(time), [this] { return is_declared_.load(); });
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable declared_;
  std::atomic<bool> is_declared_ = false;
};

}  // namespace jobgauge
