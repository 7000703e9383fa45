#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "core/proc/stat.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// Counts the CPUs that a target's threads are on at the instant of each look.
//
// CPU time is an average. It cannot tell a job that keeps two CPUs busy from one that takes eight for a
// millisecond in every four, and would take much longer on two.
class BusyCpus {
 public:
  // A look calls the first for each thread, and then the second. `cpu` is the time for which they ran in the
  // `interval` since the last look.
  void look_at(const Stat& thread) {
    if (thread.state == 'R') in_look_.insert(thread.cpu);
  }

  void end_look(Nanos interval, Nanos cpu) {
    const auto count = static_cast<std::int64_t>(std::exchange(in_look_, {}).size());
    overcounted_ += count * interval - cpu;
    Found& found = by_count_[count];
    found.time += interval;
    ++found.looks;
    total_ += interval;
    fewest_ = 1;
    while (are_too_few(fewest_)) ++fewest_;
  }

  // The fewest CPUs on which the target would take at most a tenth longer.
  [[nodiscard]] std::int64_t fewest() const { return fewest_; }

 private:
  struct Found {
    Nanos time = 0;
    std::int64_t looks = 0;
  };

  [[nodiscard]] bool are_too_few(std::int64_t cpus) const {
    // Fewer looks than this may have met a moment that is no part of a pattern.
    constexpr std::int64_t kConvincingLooks = 5;
    // Beyond this much, threads are waiting for other jobs, and would do so on fewer CPUs too.
    Found beyond{-std::clamp<Nanos>(overcounted_, 0, total_ / 8)};
    for (auto more = by_count_.upper_bound(cpus); more != by_count_.end(); ++more) {
      beyond.time += more->second.time * (more->first - cpus);
      beyond.looks += more->second.looks;
    }
    return beyond.time / cpus > total_ / 10 && beyond.looks >= kConvincingLooks;
  }

  std::set<std::int64_t> in_look_;
  std::map<std::int64_t, Found> by_count_;
  Nanos total_ = 0;
  // The looks find more than the CPU time bears out, as a thread that wakes can have to wait for the look.
  Nanos overcounted_ = 0;
  std::int64_t fewest_ = 1;
};

}  // namespace jobgauge::proc
