#pragma once

#include <fcntl.h>

#include <atomic>
#include <memory>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/descriptor.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"

namespace jobgauge {

// Works out a `Result` from the files of a folder on a thread of its own, because that is slow or can block.
template <typename Result>
class Background {
 public:
  // Runs `work(folder, abandoned)`, which must own all else that it uses and should return early once
  // `abandoned` is set. Throws std::system_error for want of a thread or a descriptor.
  template <typename Work>
  Background(const char* thread_name, int folder, Work work) {
    state_->folder = Descriptor(fcntl(folder, F_DUPFD_CLOEXEC, 0));
    if (!state_->folder) throw_errno("cannot duplicate the descriptor of a folder");
    start_detached_thread(thread_name, [state = state_, work = std::move(work)] {
      state->result = work(state->folder.get(), state->abandoned);
      state->cpu_cost = read_clock(CLOCK_THREAD_CPUTIME_ID);
      state->finished = true;
    });
  }
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  // Never waits. A read cannot be interrupted, so the thread finishes the one it is in and then ends.
  ~Background() { state_->abandoned = true; }

  [[nodiscard]] bool finished() const { return state_->finished; }
  // The result and the cost are valid once the work has finished.
  [[nodiscard]] const Result& result() const { return state_->result; }
  [[nodiscard]] Nanos cpu_cost() const { return state_->cpu_cost; }

 private:
  // The thread can outlive this object, so it shares the ownership of all that it touches.
  struct State {
    Descriptor folder;
    Result result;
    Nanos cpu_cost = 0;
    std::atomic<bool> abandoned{false};
    std::atomic<bool> finished{false};
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace jobgauge
