#include "core/sampling/watch.hpp"

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"

namespace jobgauge {
namespace {

// Four seconds' worth. Batches are taken at least once a second.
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

Watch::Watch(std::unique_ptr<TargetReader> source, Nanos epoch, Nanos interval,
             std::function<void()> on_event, const std::optional<Lifetime>& lifetime)
    : reader_(std::move(source)),
      schedule_(epoch, interval, monotonic_now()),
      on_event_(std::move(on_event)),
      status_{monotonic_now()},
      samples_(buffer_capacity(interval)),
      recent_(lifetime ? lifetime->recent_window : kSecond) {
  const Nanos now = status_.started_at;
  if (!reader_->read(now, Depth::kExact)) throw_errno("the target has gone", ESRCH);
  if (lifetime) inherit(*lifetime);
  totals_.update(reader_->reading().totals);
  killed_ = totals_.since_start().oom_kills > 0;
  take_in(now);
  open_segment();
  // The watermark has been kept since the cgroup was made, and that is when the first segment began.
  if (lifetime) watermark_before_ = lifetime->peaks.charged.value_or(0);
}

void Watch::inherit(const Lifetime& lifetime) {
  const Nanos now = std::exchange(status_.started_at, status_.started_at - lifetime.age);
  totals_.count_from_origin(reader_->reading().totals, lifetime.oom_kills);
  attention_.emplace(status_.started_at, now, reader_->reading().needed);
  gauges_.peaks = lifetime.peaks;
}

void Watch::count_energy(std::unique_ptr<energy::Account> account) {
  const std::lock_guard lock(mutex_);
  if (reader_) account_ = std::move(account);
}

void Watch::reweigh(std::int64_t weight) {
  const std::lock_guard lock(mutex_);
  if (account_) account_->reweigh(weight);
}

Nanos Watch::serve(TickContext& turn) {
  const std::lock_guard lock(mutex_);
  if (!reader_) return kNever;
  const Nanos began = monotonic_now();
  if (began < schedule_.deadline() && !turn.is_alert) return schedule_.deadline();
  if (attention_) return attend(began, turn);
  if (!read(began, Depth::kTick)) {
    end(began);
    return kNever;
  }
  const Nanos ended = monotonic_now();
  Nanos cost = ended - began;
  // A slow tick may only have been preempted. The thread's own clock can tell, but is a system call.
  if (cost > schedule_.allowance()) {
    const Nanos billed = std::exchange(turn.cpu_mark, read_clock(CLOCK_THREAD_CPUTIME_ID));
    cost = std::min(cost, turn.cpu_mark - billed);
  }
  schedule_.served(began, ended, cost);
  return schedule_.deadline();
}

Nanos Watch::attend(Nanos now, TickContext& turn) {
  const Depth depth = attention_->choose_depth(now, turn.stretch);
  if (depth == Depth::kGlance && attention_->is_quiet(now) && !near_limit_.near_limit() &&
      reader_->is_at_rest()) {
    rested_at_ = now;
  } else if (const Bytes needed_before = last_sample_.needed; read(now, depth)) {
    // On an alert, the lookout has taken in all that there is to find.
    if (!turn.is_alert) turn.lookout.account_for(last_sample_.needed - needed_before);
    attention_->observe(now, reader_->reading().needed, near_limit_.near_limit(), turn.stretch);
    if (attention_->is_new(now)) turn.unstretched += monotonic_now() - now;
  } else {
    end(now);
    return kNever;
  }
  const Pace pace = attention_->pace(now, static_cast<bool>(turn.lookout), turn.stretch);
  schedule_.paced(now, pace, turn.sweeps.next(now, pace));
  return schedule_.deadline();
}

MarkResult Watch::mark(Mark mark, size_t* number) {
  const std::lock_guard lock(mutex_);
  if (!reader_) return MarkResult::kEnded;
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
  for (size_t index = first; index < std::min(last, peaks_.size()); ++index) highest.raise(peaks_[index]);
  return highest;
}

void Watch::finish() {
  const std::lock_guard lock(mutex_);
  if (!reader_) return;
  const Nanos now = monotonic_now();
  read(now, Depth::kExact);
  end(now);
}

News Watch::news(Nanos now) {
  constexpr Nanos kRoutinePeriod = 60 * kSecond;
  constexpr size_t kManySamples = 2000;
  const std::lock_guard lock(mutex_);
  if (!attention_ || has_event_ || !closed_.empty()) return News::kUrgent;
  if (open_.peak_needed - taken_peak_ > std::max(taken_peak_ / 100, kMiB)) return News::kPeak;
  return now - taken_at_ >= kRoutinePeriod || samples_.size() >= kManySamples ? News::kRoutine : News::kNone;
}

Gauges Watch::gauges(bool read_now) {
  const std::lock_guard lock(mutex_);
  const Nanos now = monotonic_now();
  if (read_now && reader_ && !read(now, Depth::kExact)) end(now);
  Gauges gauges = gauges_;
  if (reader_) {
    const Segment open = segment_until(read_at_);
    gauges.reading = reader_->reading();
    gauges.energy = open.energy;
    gauges.peaks.raise({open.peak_needed, open.peak_charged});
  }
  gauges.reading.totals = totals_.since_start();
  gauges.recent = recent_.at(now);
  gauges.counts = schedule_.counts_without_lateness();
  return gauges;
}

Batch Watch::take_batch() {
  const std::lock_guard lock(mutex_);
  has_event_ = false;
  taken_at_ = read_at_;
  taken_peak_ = open_.peak_needed;
  return {samples_.take(), std::exchange(closed_, {}), reader_ ? segment_until(read_at_) : open_,
          std::exchange(incident_, std::nullopt), !reader_};
}

WatchStatus Watch::status() {
  const std::lock_guard lock(mutex_);
  status_.counts = schedule_.counts();
  status_.merged_samples = samples_.merged();
  return status_;
}

bool Watch::read(Nanos now, Depth depth) {
  status_.target_gone = !reader_->read(now, depth);
  const std::int64_t kills_before = totals_.since_start().oom_kills.value_or(0);
  totals_.update(reader_->reading().totals);
  if (status_.target_gone) return false;
  if (totals_.since_start().oom_kills > kills_before) raise_incident(now, true);
  take_in(now);
  return true;
}

void Watch::take_in(Nanos now) {
  const Reading& reading = reader_->reading();
  const Sample sample{now - status_.started_at, reading.needed, reading.charged.value_or(0),
                      totals_.since_start().cpu.value_or(CpuTime{}).total};
  if (attention_) {
    if (rested_at_ > read_at_) {
      last_sample_.time = rested_at_ - status_.started_at;
      samples_.add_unless_level(last_sample_);
    }
    last_sample_ = sample;
    samples_.add_unless_level(sample);
    recent_.add(now, reading);
    gauges_.peak_heap = std::max(gauges_.peak_heap, reading.parts.heap);
  } else {
    samples_.add(sample);
  }
  include_reading();
  status_.truncated |= reading.truncated;
  read_at_ = now;
  if (near_limit_.check(reading.needed + reading.overhead, reading.limit)) raise_incident(now, false);
}

void Watch::raise_incident(Nanos now, bool killed) {
  if (!killed_) {
    incident_ = Incident{now - status_.started_at, killed, reader_->snapshot(killed)};
    incident_->snapshot.counted_at -= status_.started_at;
  }
  killed_ |= killed;
  has_event_ = true;
  on_event_();
}

void Watch::include_reading() {
  const Reading& reading = reader_->reading();
  open_.peak_needed = std::max(open_.peak_needed, reading.needed);
  open_.peak_charged = std::max(open_.peak_charged, reading.charged);
  open_.peak_overhead = std::max(open_.peak_overhead, reading.overhead);
}

void Watch::open_segment() {
  open_ = {};
  opened_at_ = read_at_;
  open_.start_needed = reader_->reading().needed;
  include_reading();
  watermark_before_ = reader_->reset_watermark() ? -1 : reader_->reading().watermark.value_or(0);
}

Segment Watch::segment_until(Nanos time, bool is_closing) const {
  const Reading& reading = reader_->reading();
  Segment segment = open_;
  segment.end = time - status_.started_at;
  segment.limit = reading.limit;
  segment.oom_limit = reading.oom_limit;
  segment.totals = totals_.since_start();
  if (account_) segment.energy = account_->usages(is_closing);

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
  Segment& segment = closed_.emplace_back(segment_until(now, true));
  segment.ended_by = std::move(ended_by);
  gauges_.peaks.raise({segment.peak_needed, segment.peak_charged});
}

void Watch::end(Nanos now) {
  close_segment(now, std::nullopt);
  open_ = closed_.back();
  gauges_.reading = reader_->reading();
  gauges_.energy = open_.energy;
  reader_.reset();
  account_.reset();
  on_event_();
}

}  // namespace jobgauge
