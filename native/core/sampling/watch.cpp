#include "core/sampling/watch.hpp"

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"

namespace jobgauge {
namespace {

// Four seconds' worth. Batches are taken several times a second.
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

Watch::Watch(std::unique_ptr<Source> source, Nanos epoch, Nanos interval, std::function<void()> on_event)
    : source_(std::move(source)),
      on_event_(std::move(on_event)),
      status_{monotonic_now()},
      schedule_(epoch, interval, status_.started_at),
      samples_(buffer_capacity(interval)) {
  if (!read(status_.started_at, Depth::kExact)) throw_errno("the target has gone", ESRCH);
  open_segment();
}

Nanos Watch::serve(Nanos& cpu_mark) {
  const std::lock_guard lock(mutex_);
  if (!source_) return kNever;
  const Nanos began = monotonic_now();
  if (began < schedule_.deadline()) return schedule_.deadline();
  if (!read(began, Depth::kTick)) {
    end(began);
    return kNever;
  }
  const Nanos ended = monotonic_now();
  Nanos cost = ended - began;
  // A slow tick may only have been preempted. The thread's own clock can tell, but is a system call.
  if (cost > schedule_.allowance()) {
    const Nanos billed = std::exchange(cpu_mark, read_clock(CLOCK_THREAD_CPUTIME_ID));
    cost = std::min(cost, cpu_mark - billed);
  }
  schedule_.served(began, ended, cost);
  return schedule_.deadline();
}

MarkResult Watch::mark(Mark mark) {
  const std::lock_guard lock(mutex_);
  if (!source_) return MarkResult::kEnded;
  const auto refuse = [this](MarkResult result) {
    ++status_.refused_marks;
    return result;
  };
  if (mark.name.empty()) return refuse(MarkResult::kEmptyName);
  if (mark.name.size() > kMaxNameBytes) return refuse(MarkResult::kNameTooLong);
  if (marks_ == kMaxMarks) return refuse(MarkResult::kTooMany);

  const Nanos now = monotonic_now();
  if (!read(now, Depth::kExact)) {
    end(now);
    return MarkResult::kEnded;
  }
  ++marks_;
  close_segment(now, std::move(mark));
  open_segment();
  return MarkResult::kTaken;
}

void Watch::finish() {
  const std::lock_guard lock(mutex_);
  if (!source_) return;
  const Nanos now = monotonic_now();
  read(now, Depth::kExact);
  end(now);
}

Batch Watch::take_batch() {
  const std::lock_guard lock(mutex_);
  return {samples_.take(), std::exchange(closed_, {}), progress_.since_start(),
          open_.peak_charged.has_value(), !source_};
}

WatchStatus Watch::status() {
  const std::lock_guard lock(mutex_);
  status_.counts = schedule_.counts();
  status_.merged_samples = samples_.merged();
  return status_;
}

bool Watch::read(Nanos now, Depth depth) {
  status_.target_gone = !source_->read(now, depth);
  const Reading& reading = source_->reading();
  const std::int64_t kills_before = progress_.since_start().oom_kills.value_or(0);
  progress_.update(reading.totals);
  if (status_.target_gone) return false;

  const Totals& totals = progress_.since_start();
  samples_.add({now - status_.started_at, reading.needed, reading.charged.value_or(0),
                totals.cpu.value_or(CpuTime{}).total});
  include_reading();
  status_.truncated |= reading.truncated;

  // The two thresholds differ so that memory hovering about one does not raise an event on every tick.
  const Bytes threshold = reading.limit / 20 * (near_limit_ ? 17 : 18);
  const bool was_near_limit = std::exchange(near_limit_, reading.needed + reading.overhead > threshold);
  if ((near_limit_ && !was_near_limit) || totals.oom_kills.value_or(0) > kills_before) on_event_();
  return true;
}

void Watch::include_reading() {
  const Reading& reading = source_->reading();
  open_.peak_needed = std::max(open_.peak_needed, reading.needed);
  open_.peak_charged = std::max(open_.peak_charged, reading.charged);
  open_.peak_overhead = std::max(open_.peak_overhead, reading.overhead);
}

void Watch::open_segment() {
  open_ = {};
  open_.start_needed = source_->reading().needed;
  include_reading();
  watermark_before_ = source_->reset_watermark() ? -1 : source_->reading().watermark.value_or(0);
}

void Watch::close_segment(Nanos now, std::optional<Mark> ended_by) {
  const Reading& reading = source_->reading();
  schedule_.read_at(now);
  Segment& segment = closed_.emplace_back(open_);
  segment.end = now - status_.started_at;
  segment.limit = reading.limit;
  segment.oom_limit = reading.oom_limit;
  segment.totals = progress_.since_start();
  segment.ended_by = std::move(ended_by);

  // Once the target has gone its watermark is old: it bounds nothing, and may predate a reset.
  const bool fresh = !status_.target_gone;
  if (reading.watermark > watermark_before_ && (fresh || watermark_before_ >= 0)) {
    segment.peak_charged = std::max(segment.peak_charged, reading.watermark);
  }
  if (reading.watermark && fresh) segment.charged_at_most = std::max(segment.peak_charged, reading.watermark);
}

void Watch::end(Nanos now) {
  close_segment(now, std::nullopt);
  source_.reset();
  on_event_();
}

}  // namespace jobgauge
