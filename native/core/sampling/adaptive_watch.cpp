#include "core/sampling/adaptive_watch.hpp"

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/sampling/tick_context.hpp"

namespace jobgauge {
namespace {

// A job with less room than this is not left alone for longer, since the watermark stops at its limit.
constexpr Bytes kLeastHeadroom = 64 * kMiB;
// A job must be seen on its way to its limit, and can take this much between two looks of a resting trigger.
constexpr Bytes kHeadroomWithoutTrigger = 600 * kMiB;

}  // namespace

AdaptiveWatch::AdaptiveWatch(Target target, Nanos epoch, std::function<void()> on_event, const Past& past,
                             Nanos recent_window)
    : Watch(std::move(target), epoch, AdaptiveRate::kBusyInterval, std::move(on_event), past),
      rate_(log_.started_at(), log_.read_at(), log_.reading().needed),
      recent_(recent_window) {
  keep_sample();
}

void AdaptiveWatch::tick(Nanos now, TickContext& context) {
  const Depth depth =
      rate_.choose_depth(now, context.stretch, log_.reading().totals.cpu.value_or(CpuTime{}).total);
  if (depth == Depth::kGlance && rate_.is_quiet(now) && log_.is_at_rest(now)) {
    rested_at_ = now;
  } else {
    const Bytes needed_before = last_sample_.needed;
    if (!read(now, depth)) return;
    // When the trigger has fired, it has taken in all the growth that there is to find.
    if (!context.is_triggered) context.trigger.account_for(last_sample_.needed - needed_before);
    rate_.observe(now, last_sample_.needed, log_.near_limit(), context.stretch);
    const bool is_far_from_limit = log_.reading().headroom >= kLeastHeadroom;
    const bool is_witnessed = rate_.is_quiet(now) && log_.call_witness(now) && is_far_from_limit;
    rate_.set_witnessed(is_witnessed);
    needs_trigger_ =
        !is_witnessed || log_.has_room_below_watermark() || log_.reading().headroom < kHeadroomWithoutTrigger;
    if (rate_.claim_unstretched(now)) context.unstretched += monotonic_now() - now;
  }
  const Pace pace = rate_.pace(now, static_cast<bool>(context.trigger), context.stretch);
  schedule_.paced(now, pace, context.sweeps.next(now, pace));
  if (needs_trigger_) context.trigger.stay_alert(now, schedule_.deadline());
}

void AdaptiveWatch::keep_sample() {
  // The series must show that memory stayed level until the last glance that found it at rest.
  if (rested_at_ != 0) {
    last_sample_.time = std::exchange(rested_at_, 0) - log_.started_at();
    samples_.add_unless_level(last_sample_);
  }
  if (const auto& spike = log_.unseen_spike()) {
    samples_.add(*spike);
    Reading then = log_.reading();
    // The spike rose from the reading before, and is taken to be private memory.
    then.parts = last_parts_;
    then.parts.heap += spike->needed - last_sample_.needed;
    then.needed = spike->needed;
    then.charged = spike->charged;
    keep_peaks(then);
  }
  last_sample_ = log_.latest_sample();
  last_parts_ = log_.reading().parts;
  samples_.add_unless_level(last_sample_);
  keep_peaks(log_.reading());
}

void AdaptiveWatch::lose_witness() {
  rate_.set_witnessed(false);
  needs_trigger_ = true;
}

void AdaptiveWatch::keep_peaks(const Reading& reading) {
  recent_.add(log_.read_at(), reading);
  peak_heap_ = std::max(peak_heap_, reading.parts.heap);
}

Urgency AdaptiveWatch::urgency_of_samples(Nanos now) const {
  constexpr Nanos kRoutinePeriod = 60 * kSecond;
  constexpr size_t kManySamples = 2000;
  const Bytes peak = taken_.peaks.needed;
  if (log_.open_peaks().needed - peak > std::max(peak / 100, kMiB)) return Urgency::kNewPeak;
  const bool is_due = now - taken_.time >= kRoutinePeriod || samples_.size() >= kManySamples;
  return is_due ? Urgency::kRoutine : Urgency::kNone;
}

Gauges AdaptiveWatch::gauges(bool read_now) {
  const std::lock_guard lock(mutex_);
  const Nanos now = monotonic_now();
  if (read_now && !log_.has_ended() && read(now, Depth::kExact)) lose_witness();
  const Segment latest = log_.latest_segment();
  Gauges gauges{log_.reading(), latest.energy,   log_.channels().of_whole(),         log_.closed_peaks(),
                peak_heap_,     recent_.at(now), schedule_.counts_without_lateness()};
  gauges.reading.totals = latest.totals;
  if (log_.gpus() != nullptr) gauges.gpus = log_.gpus()->of_whole(log_.has_ended() ? log_.read_at() : now);
  gauges.peaks.raise({latest.peak_needed, latest.peak_charged});
  return gauges;
}

void AdaptiveWatch::reweigh(std::int64_t weight) {
  const std::lock_guard lock(mutex_);
  if (!log_.has_ended()) log_.reweigh(weight);
}

}  // namespace jobgauge
