#pragma once

#include <sys/time.h>

#include <ctime>

#include "core/units.hpp"

namespace jobgauge {

inline Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

inline Nanos monotonic_now() { return read_clock(CLOCK_MONOTONIC); }

inline timespec to_timespec(Nanos time) { return {time / kSecond, time % kSecond}; }

inline Nanos to_nanos(timeval time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; }

// The unit of CPU time in /proc/PID/stat and cpuacct.stat. USER_HZ is 100 wherever Node runs.
constexpr Nanos kUserTick = 10 * kMillisecond;

}  // namespace jobgauge
