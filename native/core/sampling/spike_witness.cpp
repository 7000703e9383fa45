#include "core/sampling/spike_witness.hpp"

#include <algorithm>
#include <utility>

namespace jobgauge {
namespace {

// Faults are few if they can have brought in less than this between two counts. No smaller spike is drawn
// from them.
constexpr Bytes kFew = 8 * kMiB;
// A spike that may have been another job's is not drawn. For this long afterwards, the ticks are left to see
// any more.
constexpr Nanos kAfterDoubt = 60 * kSecond;

// Usage is counted in steps for each CPU, and jobgauge's own memory moves a little too.
Bytes slack_for(Bytes needed) { return std::max(2 * kMiB, needed / 100); }

// Gives what is charged and is in no other figure. Pages that are being freed are so for a moment.
Bytes of_no_kind(const Reading& reading) {
  return reading.charged.value_or(0) - reading.needed - reading.parts.cache - reading.lazy -
         reading.overhead - reading.others;
}

// The host's traffic includes that of other jobs. That of the target's processes is believed if they alone
// have been at work, and otherwise as far as they were seen to write.
Bytes beyond_files(Bytes rise, const Work& work) {
  // A file system's own records of a file are charged too.
  const auto beyond = [rise](Bytes traffic) { return rise - traffic / 16 * 17; };
  const bool is_all_seen = work.cpu + work.faults > 0 && work.untold + work.of_neighbours == 0;
  const Bytes believed = is_all_seen ? rise : work.written_in_calls;
  const Bytes bytes = std::max(beyond(work.host_disk_traffic), std::min(beyond(work.disk_traffic), believed));
  return bytes >= kFew ? bytes : 0;
}

// Other jobs' traffic with disks would hide an outsider's tmpfs file.
bool is_blind(const Work& work, Nanos period) {
  const Bytes of_others = work.host_disk_traffic - work.disk_traffic;
  return work.has_outsiders && static_cast<double>(of_others) >= kFew * to_seconds(period);
}

}  // namespace

bool SpikeWitness::stand(TargetReader& reader, Bytes segment_peak, Nanos now) {
  if (now < refused_until_) return false;
  const Reading& reading = reader.reading();
  const auto watermark = watermark_ ? watermark_ : reader.read_watermark();
  const Bytes above = watermark.value_or(0) - reading.charged.value_or(0);
  const bool would_see_peak = watermark && reading.needed + above <= segment_peak + slack_for(reading.needed);
  const Nanos pause = is_one_of_many_ ? 4 * kSecond : 200 * kMillisecond;
  const Nanos calm_pause = is_one_of_many_ ? staggered(5 * pause, counted_at_) : 5 * pause;
  if (would_see_peak && (!counted_ || now - counted_at_ >= (was_calm_ ? calm_pause : pause)))
    count(reader, now);
  if (!would_see_peak || !was_calm_) {
    refused_until_ = now + pause;
    return false;
  }
  // What was faulted in while nothing stood is no part of a later spike.
  if (!watermark_ && counted_at_ != now) known_ = reader.read_faults().value_or(known_);
  stance_ =
      Stance{reading.needed, reading.charged.value_or(0), *watermark, above >= kFew, of_no_kind(reading)};
  return true;
}

void SpikeWitness::count(TargetReader& reader, Nanos now) {
  const auto before = std::exchange(counted_, reader.read_faults());
  was_calm_ = before && counted_ && (*counted_ - *before).least_bytes() < kFew;
  counted_at_ = now;
  known_ = counted_.value_or(Faults{});
  if (!was_calm_ || is_one_of_many_) return;
  const auto work_before = std::exchange(work_, reader.read_work());
  const Nanos period = now - std::exchange(work_read_at_, now);
  if (work_ && work_->has_outsiders) was_calm_ = work_before && !is_blind(*work_ - *work_before, period);
}

// Gives the part of a rise of the watermark that was the target's needed memory.
Bytes SpikeWitness::needed_part(TargetReader& reader, Bytes rise, const Faults& faults) const {
  const auto latest = work_ && rise >= kFew ? reader.read_work() : std::nullopt;
  if (!latest) return faults.most_bytes();
  const Work work = *latest - *work_;
  // A neighbour's child that has come and gone leaves no sign of its size, but the target's own faults have a
  // bound.
  const Bytes of_others = std::min(rise, faults.most_bytes()) - work.faults * huge_page_size();
  if (work.of_neighbours > 0 && work.untold == 0 && of_others >= kFew) {
    reader.note_neighbours_spike(of_others);
    return 0;
  }
  return std::max(faults.most_bytes(), beyond_files(rise, work));
}

void SpikeWitness::hear(TargetReader& reader) {
  watermark_.reset();
  heard_.reset();
  if (!stance_) return;
  watermark_ = reader.read_watermark();
  if (watermark_ > stance_->watermark || (!is_one_of_many_ && stance_->has_room_below))
    heard_ = reader.read_faults();
}

std::optional<Bytes> SpikeWitness::testify(TargetReader& reader, Bytes segment_peak, Nanos now) {
  const Reading& reading = reader.reading();
  const auto stance = std::exchange(stance_, std::nullopt);
  // A reading that has lost its watermark has found neighbours, and the rise is likely to be theirs.
  if (!stance || !watermark_ || !heard_ || !reading.watermark) return std::nullopt;
  const Faults faults = *heard_ - std::exchange(known_, *heard_);
  const Bytes seen = std::max(stance->needed, reading.needed);
  // At a limit a spike pushes cache out, so the height is counted from what is left.
  const Bytes above_rest = reading.needed + *watermark_ - reading.charged.value_or(0);
  // A reading can come while the spike is being freed. Dentries look the same, but take no faults.
  const Bytes with_freed = above_rest + of_no_kind(reading) - stance->of_no_kind;
  const Bytes under_watermark =
      std::max(above_rest, std::min(with_freed, stance->needed + faults.most_bytes()));
  if (*watermark_ > stance->watermark) {
    if (under_watermark <= seen + slack_for(seen)) return std::nullopt;
    const Bytes rise = needed_part(reader, *watermark_ - stance->charged, faults);
    const Bytes height = std::min(under_watermark, stance->needed + rise);
    return height > seen + slack_for(seen) ? std::optional(height) : std::nullopt;
  }
  const auto height_by = [&](Bytes faulted) {
    return std::min({under_watermark, stance->needed + faulted, segment_peak});
  };
  const Bytes height = height_by(faults.least_bytes());
  if (height_by(faults.most_bytes()) >= std::max(height, seen) + kFew) refused_until_ = now + kAfterDoubt;
  return height >= seen + kFew ? std::optional(height) : std::nullopt;
}

}  // namespace jobgauge
