#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "core/os/abandonment.hpp"
#include "core/os/clock.hpp"
#include "core/os/descriptor_table.hpp"
#include "core/os/thread.hpp"

namespace jobgauge {

// Works out a `Result` from the files of a folder on a thread of its own, because that is slow or can block.
template <typename Result>
class Background {
 public:
  // Runs `work(folder, abandoned)`, which must own all else that it uses and should return early once
  // `abandoned` is set. `folder` must never be closed. Throws std::system_error for want of a thread.
  template <typename Work>
  Background(const char* thread_name, int folder, Work work) {
    const bool is_short = are_descriptors_short(folder);
    start_detached_thread(thread_name, [state = state_, work = std::move(work), folder, is_short] {
      // The sampler needs the last descriptors for its ticks.
      if (is_short) leave_descriptor_table(folder);
      state->result = work(folder, state->abandoned);
      state->cpu_cost = read_clock(CLOCK_THREAD_CPUTIME_ID);
      state->finished = true;
    });
  }
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  // Never waits. A read cannot be interrupted, so the thread finishes the one it is in and then ends.
  ~Background() { state_->abandoned.declare(); }

  [[nodiscard]] bool finished() const { return state_->finished; }
  // The result and the cost are valid once the work has finished.
  [[nodiscard]] const Result& result() const { return state_->result; }
  [[nodiscard]] Nanos cpu_cost() const { return state_->cpu_cost; }

 private:
  // The thread can outlive this object, so it shares the ownership of all that it touches.
  struct State {
    Result result;
    Nanos cpu_cost = 0;
    Abandonment abandoned;
    std::atomic<bool> finished{false};
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace jobgauge
