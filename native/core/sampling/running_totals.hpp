#pragma once

#include <algorithm>
#include <optional>

#include "core/target_reader.hpp"

namespace jobgauge {

// Turns a reader's totals into totals since the first of them. These never fall, though a reader's
// may: a tree misses a child while it is being reaped, and overhead is read a moment apart from the rest.
class RunningTotals {
 public:
  // Call before the first update, to count from the kernel's own zero. A cgroup of v1 forgets some kills,
  // so the count starts from those that are known if it shows fewer.
  void count_from_origin(const Totals& now, std::int64_t known_oom_kills) {
    start_.cpu = CpuTime{};
    start_.oom_kills = std::min<std::int64_t>(now.oom_kills.value_or(0) - known_oom_kills, 0);
  }

  void update(const Totals& now) {
    advance(since_start_.cpu, start_.cpu, now.cpu);
    advance(since_start_.oom_kills, start_.oom_kills, now.oom_kills);
  }

  [[nodiscard]] const Totals& since_start() const { return since_start_; }

 private:
  static std::int64_t gain(std::int64_t so_far, std::int64_t start, std::int64_t now) {
    return std::max(so_far, now - start);
  }
  static CpuTime gain(const CpuTime& so_far, const CpuTime& start, const CpuTime& now) {
    return {gain(so_far.total, start.total, now.total), gain(so_far.user, start.user, now.user),
            gain(so_far.system, start.system, now.system)};
  }

  template <typename T>
  static void advance(std::optional<T>& so_far, std::optional<T>& start, const std::optional<T>& now) {
    if (!now) return;
    if (!start) start = now;
    so_far = gain(so_far.value_or(T{}), *start, *now);
  }

  Totals start_;
  Totals since_start_;
};

}  // namespace jobgauge
