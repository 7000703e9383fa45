#pragma once

#include <algorithm>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include "core/units.hpp"

namespace jobgauge {

// Runs a `Background` task again and again, one at a time, within a share of a core.
template <typename Task>
class PacedTask {
 public:
  using Result = std::decay_t<decltype(std::declval<Task>().result())>;

  // The pause after a run is `pause_per_cost` times its CPU time, once the runs have used up `free_cost`.
  explicit PacedTask(int pause_per_cost, Nanos free_cost = 0)
      : pause_per_cost_(pause_per_cost), free_cost_(free_cost) {}

  [[nodiscard]] bool is_running() const { return task_.has_value(); }
  [[nodiscard]] bool may_start(Nanos now) const { return !task_ && now >= next_at_; }

  template <typename... Arguments>
  void start(Nanos now, Arguments&&... arguments) {
    try {
      task_.emplace(std::forward<Arguments>(arguments)...);
    } catch (const std::system_error&) {
      // The user is at their limit of threads.
      next_at_ = now + kSecond;
    }
  }

  // Returns the result of a run once, when it has finished.
  std::optional<Result> take(Nanos now) {
    constexpr Nanos kShortestPause = 20 * kMillisecond;
    if (!task_ || !task_->finished()) return std::nullopt;
    std::optional<Result> result = task_->result();
    const Nanos free = std::min(free_cost_, task_->cpu_cost());
    free_cost_ -= free;
    next_at_ = now + std::max(kShortestPause, (task_->cpu_cost() - free) * pause_per_cost_);
    task_.reset();
    return result;
  }

 private:
  std::optional<Task> task_;
  int pause_per_cost_;
  Nanos free_cost_;
  Nanos next_at_ = 0;
};

}  // namespace jobgauge
