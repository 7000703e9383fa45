// What the threads of a process wait for. Of one that has many, only the first 64 are looked at.
#pragma once

#include <algorithm>

#include "core/proc/process.hpp"

namespace jobgauge::proc {

// Estimates the time for which some thread of a target was waiting for a disk, in two ways that both err low.
//
// A look that finds a thread blocked is a sample of that. But a look from the job's own CPU gives a fast disk
// the time to answer, and so finds the thread ready. So while look after look finds a process awake that is
// using a disk, the time in which the target neither ran nor queued is a wait for that disk.
class DiskWait {
 public:
  struct Look {
    Nanos interval = 0;
    // The time for which threads ran or queued since the last look, added up.
    Nanos busy = 0;
    bool is_any_blocked = false;
    bool is_user_of_disk_awake = false;
  };

  void add(const Look& look) {
    constexpr int kConvincingLooks = 3;
    if (look.is_any_blocked) sampled_ += look.interval;
    awake_looks_ = look.is_user_of_disk_awake ? std::min(awake_looks_ + 1, kConvincingLooks) : 0;
    const Nanos idle = look.interval - look.busy - overcounted_;
    overcounted_ = std::clamp<Nanos>(-idle, 0, 100 * kMillisecond);
    if (awake_looks_ == kConvincingLooks) inferred_ += std::max<Nanos>(idle, 0);
  }

  [[nodiscard]] Nanos total() const { return std::max(sampled_, inferred_); }

 private:
  Nanos sampled_ = 0;
  Nanos inferred_ = 0;
  // The kernel adds to a thread's times only now and then, so this much passed for idle before it did.
  Nanos overcounted_ = 0;
  int awake_looks_ = 0;
};

// Adds up the waits of a target's processes, from look to look.
class Waits {
 public:
  // The caller keeps one of these for each process.
  struct Member {
    Nanos queued = 0;
    bool was_blocked = false;
  };

  explicit Waits(int proc_root) : proc_root_(proc_root) {}

  // Leaves out what a process had waited before it was met.
  void meet(Process& process, Member& member) const { member.queued = read_time_queued(process); }
  // A look calls the first for each process, with what it has done since the last look, and then the second.
  // `cpu` is the time for which they ran in the `interval` between the two looks.
  void look_at(Process& process, Member& member, bool has_run, bool has_used_disk);
  void end_look(Nanos interval, Nanos cpu, bool is_suspended);

  // The time for which any process was waiting for a CPU, and the sum of that over all threads.
  [[nodiscard]] Nanos for_cpu() const { return for_cpu_; }
  [[nodiscard]] Nanos queued() const { return queued_; }
  [[nodiscard]] Nanos for_io() const { return for_io_.total(); }
  // The time before the looks that found the target stopped or frozen.
  [[nodiscard]] Nanos suspended() const { return suspended_; }

 private:
  [[nodiscard]] Nanos read_time_queued(Process& process) const;

  int proc_root_;
  DiskWait::Look look_;
  DiskWait for_io_;
  Nanos for_cpu_ = 0;
  Nanos queued_ = 0;
  Nanos suspended_ = 0;
};

}  // namespace jobgauge::proc
