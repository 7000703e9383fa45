#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "core/os/descriptor.hpp"
#include "core/units.hpp"

namespace jobgauge {

// Sleeps to an absolute deadline that another thread can cut short.
//
// A plain sleep sets the CPU's timer twice: the interrupt sets it for the kernel's next tick, and going back
// to sleep brings it forward. In a virtual machine each of those is an exit to the host, and the second is a
// fifth of what waking costs. So while deadlines are evenly spaced, two timers take turns. The interrupt of
// one then finds the other already waiting, and a sleep is still one system call.
class Sleeper {
 public:
  // Throws std::system_error for want of descriptors.
  Sleeper();

  // Returns whether `wake` has been called since the last sleep. One thread may sleep at a time.
  bool sleep_until(Nanos deadline);

  // Ends the current sleep, or else the next one. Any thread may call this.
  void wake();

 private:
  struct Timer {
    Descriptor fd;
    // When the timer will next expire, if that is known.
    std::optional<Nanos> due;
    Nanos period = 0;

    void set(Nanos first, Nanos every);
    void wait();
  };

  bool take_wake();

  std::array<Timer, 2> timers_;
  // The index of the timer that the next sleep waits on.
  size_t turn_ = 0;
  Nanos last_deadline_ = 0;
  Nanos last_spacing_ = 0;
  std::atomic<bool> is_woken_{false};
  // Timers are set under this lock, so that a wake is never undone and never lands after it has been taken.
  std::mutex mutex_;
};

}  // namespace jobgauge
