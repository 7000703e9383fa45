#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/guard/guarded_cgroup.hpp"
#include "core/os/sleeper.hpp"

namespace jobgauge::guard {

// The thread that checks each guarded cgroup before it can reach its limit. It is apart from the sampler's
// thread, and reads the cgroups for itself, so that no CPU budget slows it.
// Any thread may call any method.
class Guard {
 public:
  using Id = std::uint32_t;

  // The pool starts empty. `on_news` is called when a cgroup's status has changed. It runs with the guard
  // locked, and must not block.
  // Throws std::system_error if the thread cannot be started.
  Guard(bool is_dry_run, std::function<void()> on_news);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  // Thaws the jobs that the guard has frozen. Raised limits stay as they are.
  ~Guard();

  Id add(std::unique_ptr<GuardedCgroup> cgroup);
  // The cgroup's loan goes back to the pool.
  void remove(Id id);

  // Calls `change(cgroup, pool)` with the guard locked, and has the cgroup checked at once.
  // Throws std::out_of_range for an unknown id.
  void with_cgroup(Id id, const std::function<void(GuardedCgroup&, Pool&)>& change);
  GuardedStatus status(Id id);
  // The cgroups whose status has changed since the last call.
  std::vector<Id> news();

  void set_pool_size(Bytes size);
  Pool pool();

  // The CPU clock of the guard's thread. The agent leaves it out of its CPU budget.
  [[nodiscard]] clockid_t cpu_clock();

 private:
  struct Entry {
    std::unique_ptr<GuardedCgroup> cgroup;
    Nanos deadline = 0;
    bool has_news = false;
  };

  void run();

  std::function<void()> on_news_;
  Sleeper sleeper_;
  std::mutex mutex_;
  Pool pool_;
  std::map<Id, Entry> entries_;
  Id last_id_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace jobgauge::guard
