#pragma once

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/os/clock.hpp"

namespace jobgauge::proc {

// Declares a child of this process to be jobgauge's own for as long as it lives, so that no watch counts it
// as the user's. The list is the whole process's, because a watch in one worker can see the helper of
// another.
class OwnHelper {
 public:
  explicit OwnHelper(pid_t pid) : pid_(pid) {
    const std::lock_guard lock(list().mutex);
    list().pids.push_back(pid);
    ++count_;
  }
  OwnHelper(const OwnHelper&) = delete;
  OwnHelper& operator=(const OwnHelper&) = delete;
  ~OwnHelper() {
    const std::lock_guard lock(list().mutex);
    list().cpu_of_departed += cpu_of(pid_);
    list().pids.erase(std::find(list().pids.begin(), list().pids.end(), pid_));
    --count_;
  }

  // This takes no lock, as it is asked on many ticks.
  static bool any() { return count_ > 0; }

  // Any thread may call this.
  static std::vector<pid_t> all() {
    const std::lock_guard lock(list().mutex);
    return list().pids;
  }

  // Returns the CPU time of all the helpers that there have been.
  static Nanos cpu() {
    const std::lock_guard lock(list().mutex);
    Nanos total = list().cpu_of_departed;
    for (const pid_t pid : list().pids) total += cpu_of(pid);
    return total;
  }

 private:
  struct List {
    std::mutex mutex;
    std::vector<pid_t> pids;
    Nanos cpu_of_departed = 0;
  };

  static Nanos cpu_of(pid_t pid) {
    clockid_t clock = 0;
    return pid != 0 && clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : 0;
  }

  // It is never destroyed, because a sampling thread can still be running while the process exits.
  static List& list() {
    static List& list = *new List;
    return list;
  }

  static inline std::atomic<int> count_{0};
  pid_t pid_;
};

}  // namespace jobgauge::proc
