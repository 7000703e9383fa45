// What the threads of a process wait for. Of one that has many, only the first 64 are looked at.
#pragma once

#include <algorithm>

#include "core/proc/process.hpp"

namespace jobgauge::proc {

// Adds up the time for which the threads have been ready to run, and had no CPU.
Nanos read_time_queued(int proc_root, const Process& process);

// These are in the order of how much they say of a wait for disks.
enum class Wakefulness { kAsleep, kReady, kBlocked };

// Gives the highest among the threads. Without `of_all` that is the first thread's, which is cheaper.
Wakefulness read_wakefulness(int proc_root, const Process& process, bool of_all);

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

}  // namespace jobgauge::proc
