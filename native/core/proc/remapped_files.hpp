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
  // `mapped` is the sum of what a look has found the processes to map. They are followed while it goes up and
  // down, and then while new pieces are found. Returns whether that has just been so with none coming or
  // going.
  bool note(const std::vector<pid_t>& pids, Bytes mapped) {
    if (++looks_since_sign_ > kLooksInMemory) signs_ = 0;
    if (++looks_since_change_ > kLooksInMemory) change_ = 0;
    const bool are_the_same = pids == std::exchange(pids_, pids);
    const Bytes change = mapped - std::exchange(mapped_, mapped);
    // A fall alone can be the kernel dropping idle pages, and one process that ends is no sign of anything.
    const bool has_turned = are_the_same && ((change < 0 && change_ > 0) || (change > 0 && change_ < 0));
    if (has_turned || (change < 0 && !are_the_same)) {
      signs_ += has_turned ? 2 : 1;
      looks_since_sign_ = 0;
    }
    if (change != 0) {
      change_ = change;
      looks_since_change_ = 0;
    }
    passing_.follow(signs_ >= 2 ? pids : std::vector<pid_t>());
    return has_turned;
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
  static constexpr int kLooksInMemory = 24;

  std::shared_ptr<MappedPieceSearch> search_ = std::make_shared<MappedPieceSearch>();
  PassingFiles passing_{search_};
  std::vector<pid_t> pids_;
  Bytes mapped_ = 0;
  // Its latest change, unless that was long ago.
  Bytes change_ = 0;
  std::int64_t looks_since_change_ = 0;
  std::int64_t signs_ = 0;
  std::int64_t looks_since_sign_ = 0;
};

}  // namespace jobgauge::proc
