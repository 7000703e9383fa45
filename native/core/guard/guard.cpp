#include "core/guard/guard.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/thread.hpp"

namespace jobgauge::guard {
namespace {

// Brings a deadline forward to a round time, so that cgroups share a wake-up. The longer the wait, the
// rounder.
Nanos shared_deadline(Nanos now, Nanos deadline) {
  Nanos step = kMillisecond;
  while (8 * step <= deadline - now) step *= 2;
  return deadline / step * step;
}

}  // namespace

Guard::Guard(bool is_dry_run, std::function<void()> on_news)
    : on_news_(std::move(on_news)), pool_{0, 0, is_dry_run} {
  thread_ = start_thread("jobgauge-guard", [this] { run(); });
}

Guard::~Guard() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  sleeper_.wake();
  thread_.join();
  // Thawing lends what it can, but nobody is left to write a new loan in the journal.
  pool_.size = 0;
  for (auto& [id, entry] : entries_) entry.cgroup->thaw(pool_);
}

Guard::Id Guard::add(std::unique_ptr<GuardedCgroup> cgroup) {
  const std::lock_guard lock(mutex_);
  entries_[++last_id_].cgroup = std::move(cgroup);
  sleeper_.wake();
  return last_id_;
}

void Guard::remove(Id id) {
  // This is declared before the lock so that it is destroyed after it, because closing its files is slow.
  std::unique_ptr<GuardedCgroup> cgroup;
  const std::lock_guard lock(mutex_);
  cgroup = std::move(entries_.at(id).cgroup);
  cgroup->repay(pool_);
  entries_.erase(id);
}

void Guard::with_cgroup(Id id, const std::function<void(GuardedCgroup&, Pool&)>& change) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(id);
  change(*entry.cgroup, pool_);
  entry.deadline = 0;
  sleeper_.wake();
}

GuardedStatus Guard::status(Id id) {
  const std::lock_guard lock(mutex_);
  return entries_.at(id).cgroup->status();
}

std::vector<Guard::Id> Guard::news() {
  const std::lock_guard lock(mutex_);
  std::vector<Id> ids;
  for (auto& [id, entry] : entries_) {
    if (std::exchange(entry.has_news, false)) ids.push_back(id);
  }
  return ids;
}

void Guard::set_pool_size(Bytes size) {
  const std::lock_guard lock(mutex_);
  pool_.size = size;
}

Pool Guard::pool() {
  const std::lock_guard lock(mutex_);
  return pool_;
}

clockid_t Guard::cpu_clock() {
  clockid_t clock{};
  pthread_getcpuclockid(thread_.native_handle(), &clock);
  return clock;
}

void Guard::run() {
  request_prompt_wakeups();
  for (Nanos deadline = kNever;;) {
    sleeper_.sleep_until(deadline);
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    const Nanos now = monotonic_now();
    deadline = kNever;
    for (auto& [id, entry] : entries_) {
      if (entry.deadline <= now) {
        const Nanos next = entry.cgroup->check(now, pool_);
        entry.deadline = next == kNever ? kNever : shared_deadline(now, next);
        if (entry.cgroup->take_news()) {
          entry.has_news = true;
          on_news_();
        }
      }
      deadline = std::min(deadline, entry.deadline);
    }
  }
}

}  // namespace jobgauge::guard
