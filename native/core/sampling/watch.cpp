#include "core/sampling/watch.hpp"

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/sampling/tick_context.hpp"

namespace jobgauge {
namespace {

// The buffer holds four seconds of samples. A batch is due before it is half full.
size_t buffer_capacity(Nanos interval) {
  return static_cast<size_t>(std::max<Nanos>(4 * kSecond / interval, 1024));
}

}  // namespace

const char* describe(MarkResult result) {
  static_assert(kMaxNameBytes == 512 && Watch::kMaxMarks == 100'000);
  switch (result) {
    case MarkResult::kEmptyName:
      return "the name is empty";
    case MarkResult::kNameTooLong:
      return "the name is longer than 512 bytes";
    case MarkResult::kTooMany:
      return "there have been 100000 marks already";
    case MarkResult::kEnded:
      return "the measurement has ended";
    case MarkResult::kTaken:
      break;
  }
  return "";
}

Watch::Watch(Target target, Nanos epoch, Nanos interval, std::function<void()> on_event,
             const std::optional<Past>& past)
    : schedule_(epoch, interval, monotonic_now()),
      log_(std::move(target), monotonic_now(), std::move(on_event), past),
      samples_(buffer_capacity(interval)),
      exact_until_(monotonic_now()) {}

Nanos Watch::serve(TickContext& context) {
  const std::lock_guard lock(mutex_);
  if (log_.has_ended()) return kNever;
  const Nanos now = monotonic_now();
  if (now >= schedule_.deadline() || context.is_triggered) tick(now, context);
  return log_.has_ended() ? kNever : schedule_.deadline();
}

MarkResult Watch::mark(Mark mark, size_t* number) {
  const std::lock_guard lock(mutex_);
  if (log_.has_ended()) return MarkResult::kEnded;
  const auto refuse = [this](MarkResult result) {
    ++refused_marks_;
    return result;
  };
  if (mark.name.empty()) return refuse(MarkResult::kEmptyName);
  if (mark.name.size() > kMaxNameBytes) return refuse(MarkResult::kNameTooLong);
  if (peaks_.size() == kMaxMarks) return refuse(MarkResult::kTooMany);

  const Nanos now = monotonic_now();
  if (!is_fresh_for_mark(now)) {
    if (!read(now, Depth::kExact)) return MarkResult::kEnded;
    schedule_.read_at(now);
    exact_until_ = monotonic_now();
  }
  peaks_.push_back(log_.mark(std::move(mark)));
  on_mark(now);
  if (number != nullptr) *number = peaks_.size();
  return MarkResult::kTaken;
}

Peaks Watch::peaks_between(size_t first, size_t last) {
  const std::lock_guard lock(mutex_);
  Peaks highest;
  for (size_t index = first; index < std::min(last, peaks_.size()); ++index) highest.raise(peaks_[index]);
  return highest;
}

void Watch::finish() {
  const std::lock_guard lock(mutex_);
  const Nanos now = monotonic_now();
  if (!log_.has_ended() && read(now, Depth::kExact)) end(now);
}

bool Watch::take_round(const gpu::Round& round) {
  const std::lock_guard lock(mutex_);
  if (!log_.has_ended()) log_.take_round(round);
  return !log_.has_ended();
}

void Watch::give_gpus(std::vector<std::string> ids) {
  const std::lock_guard lock(mutex_);
  if (log_.gpus() != nullptr) log_.gpus()->give(std::move(ids));
}

Urgency Watch::urgency(Nanos now) {
  const std::lock_guard lock(mutex_);
  return log_.has_event_or_mark() ? Urgency::kAtOnce : urgency_of_samples(now);
}

Batch Watch::take_batch() {
  const std::lock_guard lock(mutex_);
  taken_ = {log_.read_at(), log_.open_peaks(), log_.near_limit()};
  Batch batch = log_.take_batch();
  batch.samples = samples_.take();
  return batch;
}

WatchStatus Watch::status() {
  const std::lock_guard lock(mutex_);
  return {log_.started_at(), schedule_.counts(), refused_marks_, log_.truncated()};
}

bool Watch::read(Nanos now, Depth depth) {
  if (!log_.read(now, depth)) {
    end(now);
    return false;
  }
  keep_sample();
  return true;
}

void Watch::end(Nanos now) {
  schedule_.end_rest(now);
  schedule_.read_at(now);
  log_.end(now);
}

}  // namespace jobgauge
