#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/energy/account.hpp"
#include "core/gpu/account.hpp"
#include "core/sampling/batch.hpp"
#include "core/sampling/channels.hpp"
#include "core/sampling/climb_top.hpp"
#include "core/sampling/near_limit_latch.hpp"
#include "core/sampling/running_totals.hpp"
#include "core/sampling/rush_alarm.hpp"
#include "core/sampling/spike_witness.hpp"

namespace jobgauge {

// All that is read of one target. Only the reader is required.
struct Target {
  std::unique_ptr<TargetReader> reader;
  std::vector<std::unique_ptr<Probe>> probes;
  std::unique_ptr<energy::Account> energy;
  std::unique_ptr<gpu::Account> gpus;
};

// What is known of a cgroup that is older than its watch, and is to be measured over its whole life.
// The peaks and the kills are those that an earlier watch of it saw.
struct Past {
  Nanos age = 0;
  std::int64_t oom_kills = 0;
  Peaks peaks;
  std::map<std::string, double> channel_peaks;
};

// Folds a target's readings into the segments between its marks, and notes its OOM incidents.
// It reads no clock, takes no lock and does not decide when to read: a `Watch` does those.
class SegmentLog {
 public:
  // Takes the first reading, and throws std::system_error if the target has gone. `on_event` is called after
  // an OOM kill, when needed memory nears the limit, after marks, and at the end.
  SegmentLog(Target target, Nanos now, std::function<void()> on_event, const std::optional<Past>& past);

  // Returns false if the target has gone. The caller must then `end` the log.
  bool read(Nanos now, Depth depth);
  // Closes the open segment at the latest reading, and opens the next. Returns the peaks of the closed one.
  Peaks mark(Mark mark);
  // Closes the last segment and the target's files. The figures can still be asked for.
  void end(Nanos now);

  // Hands over the closed segments and the incident. The batch has no samples.
  Batch take_batch();

  // These must not be called once the log has ended.
  [[nodiscard]] Sample latest_sample() const;
  bool is_at_rest(Nanos now) { return !near_limit() && target_.reader->is_at_rest(now); }
  // Gives a sample for a target that is at rest. Its CPU time is fresh, so that no burst of work is lost.
  Sample sample_at_rest(Nanos now);
  // Returns whether no figure can be lost, however long it is until the next reading.
  bool call_witness(Nanos now) { return witness_.stand(*target_.reader, open_.peak_needed, now); }
  bool has_witness_no_news() { return witness_.has_no_news(*target_.reader); }
  [[nodiscard]] bool has_room_below_watermark() const { return witness_.has_room_below(); }
  void reweigh(std::int64_t weight);
  void take_round(const gpu::Round& round);

  [[nodiscard]] bool has_ended() const { return !target_.reader; }
  [[nodiscard]] bool has_event_or_mark() const { return has_event_ || !closed_.empty(); }
  [[nodiscard]] bool near_limit() const { return near_limit_.near_limit(); }
  [[nodiscard]] bool truncated() const { return truncated_; }
  [[nodiscard]] Nanos started_at() const { return started_at_; }
  [[nodiscard]] Nanos read_at() const { return read_at_; }
  [[nodiscard]] const Reading& reading() const {
    return has_ended() ? last_reading_ : target_.reader->reading();
  }
  // A spike that the watermark has shown between the latest reading and the one before.
  [[nodiscard]] const std::optional<Sample>& unseen_spike() const { return unseen_spike_; }
  [[nodiscard]] Peaks open_peaks() const { return {open_.peak_needed, open_.peak_charged}; }
  // The open segment up to the latest reading or, once the log has ended, the last segment.
  [[nodiscard]] Segment latest_segment() const {
    return has_ended() ? open_ : segment_until(read_at_, false);
  }
  // The peaks of the past and of the closed segments.
  [[nodiscard]] const Peaks& closed_peaks() const { return closed_peaks_; }
  [[nodiscard]] const Channels& channels() const { return channels_; }
  // The account outlives the end of the log. It is null if GPUs are not read.
  [[nodiscard]] gpu::Account* gpus() const { return gpus_.get(); }

 private:
  void add_totals(Nanos now);
  void take_in(Nanos now);
  void take_in_unseen(Nanos now, bool has_had_kill);
  void raise_open_peaks();
  void raise_incident(Nanos now, bool killed);
  void open_segment();
  [[nodiscard]] Segment segment_until(Nanos time, bool is_closing) const;
  void close_segment(Nanos now, std::optional<Mark> ended_by);

  // The reader is null once the log has ended. The probes and the GPUs have moved out.
  Target target_;
  NearLimitLatch near_limit_;
  // A watch with a past is the agent's, which does not die with a job and so needs no early warning.
  std::optional<RushAlarm> rush_;
  SpikeWitness witness_;
  ClimbTop climb_top_;
  std::optional<Sample> unseen_spike_;
  RunningTotals totals_;
  Channels channels_;
  std::unique_ptr<gpu::Account> gpus_;
  std::function<void()> on_event_;
  Nanos started_at_;
  Nanos opened_at_ = 0;
  Nanos read_at_ = 0;
  // The CPU time in the latest sample at rest, which later samples must not fall below.
  Nanos cpu_at_rest_ = 0;
  Segment open_;
  // A watermark above this was reached during the open segment.
  Bytes watermark_before_ = 0;
  std::vector<Segment> closed_;
  size_t marks_ = 0;
  Peaks closed_peaks_;
  std::optional<Incident> incident_;
  bool killed_ = false;
  bool has_event_ = false;
  bool truncated_ = false;
  Reading last_reading_;
  Breakdown last_breakdown_;
};

}  // namespace jobgauge
