#pragma once

#include <sys/types.h>

#include <algorithm>
#include <mutex>
#include <vector>

namespace jobgauge::proc {

// Declares a child of this process to be jobgauge's own for as long as it lives, so that no watch counts it
// as the user's. The list is the whole process's, because a watch in one worker can see the helper of
// another.
class OwnHelper {
 public:
  explicit OwnHelper(pid_t pid) : pid_(pid) {
    const std::lock_guard lock(list().mutex);
    list().pids.push_back(pid);
  }
  OwnHelper(const OwnHelper&) = delete;
  OwnHelper& operator=(const OwnHelper&) = delete;
  ~OwnHelper() {
    const std::lock_guard lock(list().mutex);
    list().pids.erase(std::find(list().pids.begin(), list().pids.end(), pid_));
  }

  // Any thread may call this.
  static std::vector<pid_t> all() {
    const std::lock_guard lock(list().mutex);
    return list().pids;
  }

 private:
  struct List {
    std::mutex mutex;
    std::vector<pid_t> pids;
  };

  // It is never destroyed, because a sampling thread can still be running while the process exits.
  static List& list() {
    static List& list = *new List;
    return list;
  }

  pid_t pid_;
};

}  // namespace jobgauge::proc
