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

MarkResult Watch::mark(Mark mark, size_t* number) {
  const std::lock_guard lock(mutex_);
  if (!source_) return MarkResult::kEnded;
  const auto refuse = [this](MarkResult result) {
    ++status_.refused_marks;
    return result;
  };
  if (mark.name.empty()) return refuse(MarkResult::kEmptyName);
  if (mark.name.size() > kMaxNameBytes) return refuse(MarkResult::kNameTooLong);
  if (peaks_.size() == kMaxMarks) return refuse(MarkResult::kTooMany);

  const Nanos now = monotonic_now();
  if (!read(now, Depth::kExact)) {
    end(now);
    return MarkResult::kEnded;
  }
  close_segment(now, std::move(mark));
  peaks_.push_back({closed_.back().peak_needed, closed_.back().peak_charged});
  if (number != nullptr) *number = peaks_.size();
  open_segment();
  return MarkResult::kTaken;
}

Peaks Watch::peaks_between(size_t first, size_t last) {
  const std::lock_guard lock(mutex_);
  Peaks highest;
  for (size_t index = first; index < std::min(last, peaks_.size()); ++index) {
    highest = {std::max(highest.needed, peaks_[index].needed),
               std::max(highest.charged, peaks_[index].charged)};
  }
  return highest;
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
  return {samples_.take(), std::exchange(closed_, {}), source_ ? segment_until(read_at_) : open_,
          std::exchange(incident_, std::nullopt), !source_};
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
  read_at_ = now;

  const bool killed = totals.oom_kills.value_or(0) > kills_before;
  if (alarm_.check(reading.needed + reading.overhead, reading.limit) || killed) raise_incident(now, killed);
  return true;
}

void Watch::raise_incident(Nanos now, bool killed) {
  if (!killed_) {
    incident_ = Incident{now - status_.started_at, killed, source_->scene(killed)};
    incident_->scene.counted_at -= status_.started_at;
  }
  killed_ |= killed;
  on_event_();
}

void Watch::include_reading() {
  const Reading& reading = source_->reading();
  open_.peak_needed = std::max(open_.peak_needed, reading.needed);
  open_.peak_charged = std::max(open_.peak_charged, reading.charged);
  open_.peak_overhead = std::max(open_.peak_overhead, reading.overhead);
}

void Watch::open_segment() {
  open_ = {};
  opened_at_ = read_at_;
  open_.start_needed = source_->reading().needed;
  include_reading();
  watermark_before_ = source_->reset_watermark() ? -1 : source_->reading().watermark.value_or(0);
}

Segment Watch::segment_until(Nanos time) const {
  const Reading& reading = source_->reading();
  Segment segment = open_;
  segment.end = time - status_.started_at;
  segment.limit = reading.limit;
  segment.oom_limit = reading.oom_limit;
  segment.totals = progress_.since_start();

  // A watermark that was read before this segment began says nothing of it, and an old one bounds nothing.
  if (reading.watermark > watermark_before_ && reading.cpu_read_at > opened_at_) {
    segment.peak_charged = std::max(segment.peak_charged, reading.watermark);
  }
  const bool fresh = reading.cpu_read_at == time;
  if (reading.watermark && fresh) segment.charged_at_most = std::max(segment.peak_charged, reading.watermark);
  return segment;
}

void Watch::close_segment(Nanos now, std::optional<Mark> ended_by) {
  schedule_.read_at(now);
  closed_.emplace_back(segment_until(now)).ended_by = std::move(ended_by);
}

void Watch::end(Nanos now) {
  close_segment(now, std::nullopt);
  open_ = closed_.back();
  source_.reset();
  on_event_();
}

}  // namespace jobgauge
