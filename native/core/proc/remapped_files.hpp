#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/proc/passing_files.hpp"

namespace jobgauge::proc {

// Finds files that are mapped afresh again and again, as by each batch of a training run or each lookup of a
// script. Only a little of them is mapped at any time, and the job needs room for all that it comes back to.
class RemappedFiles {
 public:
  // `mapped` is the sum of what a look has found the processes to map. They are followed while it often
  // falls, and then while new pieces are found. Returns whether one that lives on has unmapped some.
  bool note(const std::vector<pid_t>& pids, Bytes mapped) {
    if (++looks_since_sign_ > 24) falls_ = 0;
    const bool are_the_same = pids == std::exchange(pids_, pids);
    const bool has_fallen = mapped < std::exchange(mapped_, mapped);
    if (has_fallen) {
      // One process that ends is no sign of anything.
      falls_ += are_the_same ? 2 : 1;
      looks_since_sign_ = 0;
    }
    passing_.follow(falls_ >= 2 ? pids : std::vector<pid_t>());
    return has_fallen && are_the_same;
  }

  void update(Nanos now, int proc_root) {
    if (!passing_.update(now, proc_root)) return;
    passing_.revise(passing_.census().estimate_pieces());
    looks_since_sign_ = 0;
  }

  // Gives what they add to the most that has been mapped at one time, a part of which was theirs.
  // `by_openings` is another estimate of them, for mappings that are too brief for their pieces to be seen.
  [[nodiscard]] Bytes beyond(Bytes most_mapped, Bytes by_openings) const {
    const Bytes more =
        std::max(passing_.bytes(), by_openings) - std::min(search_->most_at_once(), most_mapped);
    return more >= 4 * kMiB ? more : 0;
  }

  // The most of them that can have been touched so far, counted anew for each mapping.
  [[nodiscard]] Bytes touched() const { return FileCensus::kMostForEachSeen * passing_.sighted_bytes(); }

 private:
  std::shared_ptr<MappedPieceSearch> search_ = std::make_shared<MappedPieceSearch>();
  PassingFiles passing_{search_};
  std::vector<pid_t> pids_;
  Bytes mapped_ = 0;
  std::int64_t falls_ = 0;
  std::int64_t looks_since_sign_ = 0;
};

}  // namespace jobgauge::proc
