#include "core/gpu/monitor.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"

namespace jobgauge::gpu {

Monitor::Monitor(MonitorSpec spec) : spec_(std::move(spec)), stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw_errno("cannot start reading GPUs");
  reader_ = std::make_unique<Reader>(spec_.words);
  thread_ = start_thread("jobgauge-gpu", [this] { run(); });
}

Monitor::~Monitor() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void Monitor::add(Listener listener) {
  const std::lock_guard lock(mutex_);
  if (!has_failed_ || listener({})) arriving_.push_back(std::move(listener));
}

void Monitor::run() {
  constexpr Nanos kLongestRest = 600 * kSecond;
  for (Nanos pause = kSecond;; pause = std::min(2 * pause, kLongestRest)) {
    const Nanos started_at = monotonic_now();
    if (!hear_until_failure()) return;
    if (monotonic_now() - started_at > kLongestRest) pause = kSecond;
    tell({{}, monotonic_now()});
    reader_->child.kill();
    // One that is stuck in the driver does not die, and a second would only get stuck beside it.
    std::optional<int> status;
    do {
      if (!rest(pause)) return;
    } while (!(status = reader_->child.status()));
    reader_.reset();
    if (status == kNothingToRead) return;
    reader_ = std::make_unique<Reader>(spec_.words);
  }
}

bool Monitor::hear_until_failure() {
  const int output = reader_->child.output().get();
  RoundParser parser;
  for (Nanos pause = 0; output >= 0;) {
    std::array<pollfd, 2> files{{{stop_.get(), POLLIN}, {output, POLLIN}}};
    const auto wait_ms = static_cast<int>((pause + spec_.patience) / kMillisecond);
    const int ready = poll(files.data(), files.size(), wait_ms);
    if (files[0].revents != 0) return false;
    if (ready < 0) continue;
    std::array<char, 16384> buffer;
    const ssize_t size = ready == 0 ? 0 : read(output, buffer.data(), buffer.size());
    if (size <= 0) break;
    for (const Round& round : parser.take({buffer.data(), static_cast<size_t>(size)})) {
      pause = round.pause;
      tell(round);
    }
  }
  return true;
}

bool Monitor::rest(Nanos time) {
  pollfd stop{stop_.get(), POLLIN};
  return poll(&stop, 1, static_cast<int>(time / kMillisecond)) <= 0;
}

void Monitor::tell(const Round& round) {
  {
    const std::lock_guard lock(mutex_);
    has_failed_ = round.to == 0;
    for (Listener& listener : std::exchange(arriving_, {})) listeners_.push_back(std::move(listener));
  }
  const auto is_done = [&](const Listener& listener) { return !listener(round); };
  listeners_.erase(std::remove_if(listeners_.begin(), listeners_.end(), is_done), listeners_.end());
}

}  // namespace jobgauge::gpu
