#include "core/sampling/segment_log.hpp"

#include <algorithm>
#include <utility>

#include "core/os/error.hpp"

namespace jobgauge {

SegmentLog::SegmentLog(Target target, Nanos now, std::function<void()> on_event,
                       const std::optional<Past>& past)
    : target_(std::move(target)),
      witness_(past.has_value()),
      channels_(std::move(target_.probes)),
      gpus_(std::move(target_.gpus)),
      on_event_(std::move(on_event)),
      started_at_(past ? now - past->age : now) {
  if (!target_.reader->read(now, Depth::kExact)) throw_errno("the target has gone", ESRCH);
  if (past) {
    totals_.count_from_origin(reading().totals, past->oom_kills);
    channels_.count_from_origin(past->channel_peaks);
    closed_peaks_ = past->peaks;
  } else {
    rush_.emplace();
  }
  add_totals(now);
  killed_ = totals_.since_start().oom_kills > 0;
  take_in(now);
  open_segment();
  // The watermark has been kept since the cgroup was made, and that is when the first segment began.
  if (past) watermark_before_ = past->peaks.charged.value_or(0);
}

bool SegmentLog::read(Nanos now, Depth depth) {
  witness_.hear(*target_.reader);
  const bool present = target_.reader->read(now, depth);
  const std::int64_t kills_before = totals_.since_start().oom_kills.value_or(0);
  add_totals(now);
  if (!present) return false;
  const bool has_had_kill = totals_.since_start().oom_kills > kills_before;
  take_in_unseen(now, has_had_kill);
  if (has_had_kill) raise_incident(now, true);
  take_in(now);
  return true;
}

Peaks SegmentLog::mark(Mark mark) {
  // A mark is told of at once, so that it is on record if the job soon dies. Marks that come thick and fast
  // are told of in lots, which keeps both the wake-ups few and the batches small.
  constexpr size_t kLot = 64;
  const bool stands_alone = ++marks_ <= kLot / 4 || read_at_ - opened_at_ >= 100 * kMillisecond;
  close_segment(read_at_, std::move(mark));
  open_segment();
  if (stands_alone || closed_.size() % kLot == 0) on_event_();
  return {closed_.back().peak_needed, closed_.back().peak_charged};
}

void SegmentLog::end(Nanos now) {
  close_segment(now, std::nullopt);
  open_ = closed_.back();
  last_reading_ = reading();
  last_breakdown_ = target_.reader->take_breakdown();
  channels_.close();
  target_ = {};
  on_event_();
}

Batch SegmentLog::take_batch() {
  has_event_ = false;
  return {{},
          std::exchange(closed_, {}),
          latest_segment(),
          std::exchange(incident_, std::nullopt),
          has_ended(),
          has_ended() ? last_breakdown_ : target_.reader->take_breakdown()};
}

Sample SegmentLog::latest_sample() const {
  const Reading& latest = reading();
  return {read_at_ - started_at_, latest.needed, latest.charged.value_or(0),
          std::max(totals_.since_start().cpu.value_or(CpuTime{}).total, cpu_at_rest_)};
}

Sample SegmentLog::sample_at_rest(Nanos now) {
  const auto& read = reading().totals.cpu;
  if (const auto peeked = target_.reader->peek_cpu(now); peeked && read) {
    const Nanos since_start = totals_.since_start().cpu.value_or(CpuTime{}).total;
    cpu_at_rest_ = std::max(cpu_at_rest_, since_start + *peeked - read->total);
  }
  Sample sample = latest_sample();
  sample.time = now - started_at_;
  return sample;
}

void SegmentLog::reweigh(std::int64_t weight) {
  if (target_.energy) target_.energy->reweigh(weight);
}

void SegmentLog::take_round(const gpu::Round& round) {
  gpus_->take(round, [this] { return target_.reader->processes(); });
}

void SegmentLog::add_totals(Nanos now) {
  totals_.update(reading().totals);
  if (reading().probes_due_at == now) channels_.read();
}

void SegmentLog::take_in(Nanos now) {
  const Reading& latest = reading();
  raise_open_peaks();
  truncated_ |= latest.truncated;
  read_at_ = now;
  const Bytes used = latest.needed + latest.overhead + latest.others;
  const bool is_rushing = rush_ && rush_->check(used, latest.limit, now);
  if (near_limit_.check(used, latest.limit) || is_rushing) raise_incident(now, false);
}

void SegmentLog::take_in_unseen(Nanos now, bool has_had_kill) {
  unseen_spike_.reset();
  auto height = std::max(witness_.testify(*target_.reader, open_.peak_needed, now),
                         climb_top_.find(*target_.reader, now, has_had_kill));
  if (has_had_kill && !height)
    height = climb_top_.find_at_kill(*target_.reader, std::max(open_.peak_needed, reading().needed), now);
  if (!height) return;
  // Nothing says when it came, so it is put just before this reading.
  Sample& spike = unseen_spike_.emplace(latest_sample());
  spike.time = std::max(now - 10 * kMicrosecond, read_at_) - started_at_;
  spike.charged += *height - std::exchange(spike.needed, *height);
  // In a steep fall the reading has its usage from earlier than its needed memory, which looks like cache.
  spike.charged = std::min(spike.charged, target_.reader->read_watermark().value_or(spike.charged));
  open_.peak_needed = std::max(open_.peak_needed, spike.needed);
  open_.peak_charged = std::max(open_.peak_charged, std::optional(spike.charged));
}

void SegmentLog::raise_open_peaks() {
  const Reading& latest = reading();
  open_.peak_needed = std::max(open_.peak_needed, latest.needed);
  open_.peak_charged = std::max(open_.peak_charged, latest.charged);
  open_.peak_overhead = std::max(open_.peak_overhead, latest.overhead);
}

void SegmentLog::raise_incident(Nanos now, bool killed) {
  if (!killed_) {
    incident_ = Incident{now - started_at_, killed, target_.reader->snapshot(killed)};
    incident_->snapshot.counted_at -= started_at_;
    if (killed) incident_->snapshot.add_unseen(climb_top_.unseen());
  }
  killed_ |= killed;
  has_event_ = true;
  on_event_();
}

void SegmentLog::open_segment() {
  open_ = {};
  opened_at_ = read_at_;
  open_.start_needed = reading().needed;
  raise_open_peaks();
  channels_.open_segment();
  if (gpus_) gpus_->open_segment();
  watermark_before_ = target_.reader->reset_watermark() ? -1 : reading().watermark.value_or(0);
}

Segment SegmentLog::segment_until(Nanos time, bool is_closing) const {
  const Reading& latest = reading();
  Segment segment = open_;
  segment.end = time - started_at_;
  segment.limit = latest.limit;
  segment.oom_limit = latest.oom_limit;
  segment.totals = totals_.since_start();
  segment.channels = channels_.of_segment();
  if (target_.energy) segment.energy = target_.energy->usages(is_closing);
  if (gpus_) {
    segment.gpus = gpus_->of_segment(time);
    segment.energy[static_cast<size_t>(energy::Kind::kNvidia)] = gpus_->energy(time);
  }

  // A watermark that was read before this segment began says nothing of it, and an old one bounds nothing.
  if (latest.watermark > watermark_before_ && latest.cpu_read_at > opened_at_) {
    segment.peak_charged = std::max(segment.peak_charged, latest.watermark);
  }
  const bool fresh = latest.cpu_read_at == time;
  if (latest.watermark && fresh) segment.charged_at_most = std::max(segment.peak_charged, latest.watermark);
  return segment;
}

void SegmentLog::close_segment(Nanos now, std::optional<Mark> ended_by) {
  Segment& segment = closed_.emplace_back(segment_until(now, true));
  segment.ended_by = std::move(ended_by);
  closed_peaks_.raise({segment.peak_needed, segment.peak_charged});
}

}  // namespace jobgauge
