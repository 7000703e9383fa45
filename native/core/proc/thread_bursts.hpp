#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/units.hpp"

namespace jobgauge::proc {

// Does for the threads of one process what `Workers` does for processes.
//
// Nothing says which thread holds what. But a rise of the heap can be shared out by the threads' page faults,
// and what one takes without a fall in between is a burst. At worst, each has its largest at the same time.
class ThreadBursts {
 public:
  struct Counts {
    pid_t id = 0;
    std::int64_t faults = 0;
    Nanos cpu = 0;
    bool is_ready = false;
  };

  // Whether the heap has moved enough for another call of `look`.
  [[nodiscard]] bool is_due(Bytes heap) const;
  void look(Bytes heap, const std::vector<Counts>& threads);

  // How much more than `heap` the process would have with one more thread at the top of its burst. A
  // burst can be the sum of many tasks, so it counts for no more than the heap has been seen to fall.
  [[nodiscard]] Bytes shortfall(Bytes heap) const;

 private:
  // The largest of something may be one of its kind, so the second stands for what recurs.
  struct TwoLargest {
    Bytes first = 0;
    Bytes second = 0;

    void add(Bytes size) {
      second = std::max(second, std::min(first, size));
      first = std::max(first, size);
    }
  };

  struct Thread {
    Counts counts;
    Bytes burst = 0;
    Bytes largest_burst = 0;
  };

  std::unordered_map<pid_t, Thread> threads_;
  Bytes heap_ = 0;
  // The part of the heap that is in no burst.
  Bytes floor_ = 0;
  // The sum of the threads' largest bursts, and the two largest of them.
  Bytes all_bursts_ = 0;
  TwoLargest bursts_;
  // By how much the heap has fallen since it last rose, and the two largest of the falls before.
  Bytes fall_ = 0;
  TwoLargest falls_;
};

}  // namespace jobgauge::proc
