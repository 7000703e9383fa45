#include "core/os/sleeper.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"

namespace jobgauge {
namespace {

void set_timer(const Descriptor& timer, Nanos first, Nanos every) {
  // A time of zero would stop the timer, so only kNever becomes zero.
  const itimerspec times{to_timespec(every), to_timespec(first == kNever ? 0 : std::max<Nanos>(first, 1))};
  timerfd_settime(timer.get(), TFD_TIMER_ABSTIME, &times, nullptr);
}

}  // namespace

Sleeper::Sleeper() {
  for (Timer& timer : timers_) {
    timer.fd = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    if (!timer.fd) throw_errno("cannot make a timer");
  }
}

bool Sleeper::sleep_until(Nanos deadline) {
  const Nanos spacing = deadline - std::exchange(last_deadline_, deadline);
  const bool is_evenly_spaced =
      spacing == std::exchange(last_spacing_, spacing) && spacing > 0 && spacing < kSecond;
  Timer& current = timers_[turn_];
  turn_ = 1 - turn_;
  if (current.due != deadline) {
    const std::lock_guard lock(mutex_);
    current.set(deadline, is_evenly_spaced ? 2 * spacing : 0);
    if (is_evenly_spaced) timers_[turn_].set(deadline + spacing, 2 * spacing);
  }
  if (!is_woken_) current.wait();
  return is_woken_ && take_wake();
}

void Sleeper::wake() {
  const std::lock_guard lock(mutex_);
  if (is_woken_.exchange(true)) return;
  for (const Timer& timer : timers_) set_timer(timer.fd, 0, 0);
}

bool Sleeper::take_wake() {
  const std::lock_guard lock(mutex_);
  for (Timer& timer : timers_) timer.due.reset();
  return is_woken_.exchange(false);
}

void Sleeper::Timer::set(Nanos first, Nanos every) {
  set_timer(fd, first, every);
  due = first;
  period = every;
}

void Sleeper::Timer::wait() {
  std::int64_t expiries = 0;
  const bool has_expired = read(fd.get(), &expiries, sizeof expiries) > 0;
  due = has_expired && due && period > 0 ? std::optional(*due + expiries * period) : std::nullopt;
}

}  // namespace jobgauge
