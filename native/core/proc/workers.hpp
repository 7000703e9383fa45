#pragma once

#include <sys/types.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/proc/process.hpp"
#include "core/proc/thread_bursts.hpp"

namespace jobgauge::proc {

struct Account;

// Works out what a target would have needed if the peak of one more of its workers had met those of the
// others. How many of them meet is a matter of chance, and the next run may have worse luck.
//
// Workers are the children of one parent that have one name, as under make, xargs or a process pool. Each
// stands for its descendants too. Only differences between their sizes are used, so what they share with the
// parent drops out.
class Workers {
 public:
  struct Member {
    pid_t pid = 0;
    pid_t parent = 0;
    // This is null for a process that is not the user's, or cannot be a worker.
    const Account* program = nullptr;
    // Its anonymous memory, the part of that which is not its parent's, and the most that it has had.
    Bytes heap = 0;
    Bytes own_heap = 0;
    Bytes peak_heap = 0;
    // The most of `heap` that it can have got from its parent.
    Bytes inherited = 0;
    // This is `ThreadBursts::shortfall`.
    Bytes shortfall_of_threads = 0;
    // How many CPUs it is keeping busy.
    double busy = 0;
  };

  // `members` are the target's processes, with parents before their children. `needed` is its needed memory,
  // or 0 if that has pages which no member shows.
  void look(std::vector<Member> members, Bytes needed);

  // Notes that the workers have been as the latest look found them for so long.
  void note_time(Nanos interval) { time_by_count_[count_] += interval; }

  // How many workers have run at once for the longest, or 1 if that was under a tenth of the time.
  [[nodiscard]] std::optional<double> usual_count() const;
  // This is 0 until two workers have run at once.
  [[nodiscard]] Bytes with_one_more_peak() const { return with_one_more_peak_; }

 private:
  class Team {
   public:
    // Returns the most by which the nth largest of `workers` is below the nth highest peak of any so far.
    Bytes look(const std::vector<const Member*>& workers);

   private:
    struct Seen {
      Bytes inherited = 0;
      Bytes peak = 0;
    };

    std::unordered_map<pid_t, Seen> running_;
    // The highest peaks of those that have gone, and no more of them than have run at once.
    std::vector<Bytes> of_gone_;
    size_t most_at_once_ = 0;
    // A fork that goes on to exec seems to fall from a peak, but has never grown.
    Bytes most_growth_ = 0;
  };

  Bytes being_freed(const std::vector<Member>& members, Bytes needed);
  void note(Bytes needed) { with_one_more_peak_ = std::max(with_one_more_peak_, needed); }

  using TeamKey = std::pair<pid_t, const Account*>;

  std::map<TeamKey, Team> teams_;
  Bytes with_one_more_peak_ = 0;
  // The size of the largest team that was doing the work at the latest look, and for how long it has had each
  // size.
  size_t count_ = 0;
  std::map<size_t, Nanos> time_by_count_;
  // These are of the latest look that had the needed memory.
  Bytes held_ = 0;
  Bytes unheld_ = 0;
  Bytes being_freed_ = 0;
};

// Describes a process as it was last read, and reads its threads if its `bursts` are due for that.
Workers::Member look_at_worker(Process& process, const Account* program, ThreadBursts& bursts);

}  // namespace jobgauge::proc
