#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "core/os/clock.hpp"

namespace jobgauge {

// Sleeps to an absolute deadline that another thread can cut short. It is one system call a sleep:
// a condition variable makes two, and follows the wall clock before glibc 2.30.
class Alarm {
 public:
  // Returns whether it was rung since the last call. One thread may sleep at a time.
  bool sleep_until(Nanos deadline) {
    const timespec time = to_timespec(deadline);
    syscall(SYS_futex, &rung_, FUTEX_WAIT_BITSET_PRIVATE, 0, deadline == kNever ? nullptr : &time, nullptr,
            FUTEX_BITSET_MATCH_ANY);
    return rung_.exchange(0) != 0;
  }

  void ring() {
    rung_ = 1;
    syscall(SYS_futex, &rung_, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  std::atomic<std::uint32_t> rung_{0};
};

}  // namespace jobgauge
