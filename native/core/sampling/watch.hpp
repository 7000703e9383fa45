#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/energy/account.hpp"
#include "core/sampling/adaptive_rate.hpp"
#include "core/sampling/batch.hpp"
#include "core/sampling/host_growth_trigger.hpp"
#include "core/sampling/near_limit_latch.hpp"
#include "core/sampling/running_totals.hpp"

namespace jobgauge {

enum class MarkResult { kTaken, kEmptyName, kNameTooLong, kTooMany, kEnded };

// Why a mark was refused, as a phrase for a message.
const char* describe(MarkResult result);

// For a cgroup that is one of many, and is to be measured over its whole life. Its times and totals
// count from when it was made, and it gets the `AdaptiveRate` that it calls for in place of a fixed interval.
struct Lifetime {
  Nanos age = 0;
  Nanos recent_window = 0;
  // What an earlier watch of it came to.
  std::int64_t oom_kills = 0;
  Peaks peaks;
};

// What the sampling thread carries from one watch to the next.
struct TickContext {
  // The thread's CPU time when it was last looked at.
  Nanos cpu_mark = 0;
  double stretch = 1;
  // Time spent on watches that the stretch does not apply to.
  Nanos unstretched = 0;
  Sweeps sweeps;
  HostGrowthTrigger lookout;
  // Whether the lookout has asked for every watch to be served, due or not.
  bool is_alert = false;
};

// One target being sampled. Peaks, totals and marks are all settled here, so they are right however
// rarely a batch is taken. Any thread may call any method.
class Watch {
 public:
  static constexpr size_t kMaxMarks = 100'000;

  // Takes the first reading. `on_event` asks for a batch to be taken soon: after an OOM kill, when needed
  // memory nears the limit, and at the end. It is called with the watch locked, and must not block.
  Watch(std::unique_ptr<TargetReader> source, Nanos epoch, Nanos interval, std::function<void()> on_event,
        const std::optional<Lifetime>& lifetime = {});

  // Call it at once, if at all. The account is closed when the watch ends.
  void count_energy(std::unique_ptr<energy::Account> account);
  void reweigh(std::int64_t weight);

  // Takes a sample if one is due, and returns the next deadline: kNever once the watch has ended.
  Nanos serve(TickContext& turn);

  // `number`, if given, is set to the count of marks so far, this one included.
  MarkResult mark(Mark mark, size_t* number = nullptr);

  // Between two marks, by their numbers. Number 0 is the start.
  Peaks peaks_between(size_t first, size_t last);

  // Takes the last reading and closes the target's files. Later calls do nothing.
  void finish();

  News news(Nanos now);
  Batch take_batch();
  // With `read_now`, the target is read first.
  Gauges gauges(bool read_now);
  WatchStatus status();

 private:
  Nanos attend(Nanos now, TickContext& turn);
  void inherit(const Lifetime& lifetime);
  bool read(Nanos now, Depth depth);
  void take_in(Nanos now);
  void include_reading();
  void raise_incident(Nanos now, bool killed);
  void open_segment();
  [[nodiscard]] Segment segment_until(Nanos time, bool is_closing = false) const;
  void close_segment(Nanos now, std::optional<Mark> ended_by);
  void end(Nanos now);

  std::mutex mutex_;
  // Null once the watch has ended.
  std::unique_ptr<TargetReader> reader_;
  std::unique_ptr<energy::Account> account_;
  std::optional<AdaptiveRate> attention_;
  NearLimitLatch near_limit_;
  // The latest glance that found the target at rest.
  Nanos rested_at_ = 0;
  Schedule schedule_;
  std::function<void()> on_event_;
  WatchStatus status_;
  RunningTotals totals_;
  SampleBuffer samples_;
  std::vector<Segment> closed_;
  Segment open_;
  // A watermark above this was reached during the open segment.
  Bytes watermark_before_ = 0;
  // Of the segment before each mark.
  std::vector<Peaks> peaks_;
  Nanos opened_at_ = 0;
  Nanos read_at_ = 0;
  std::optional<Incident> incident_;
  bool killed_ = false;
  bool has_event_ = false;

  RecentPeak recent_;
  Sample last_sample_;
  // Its peaks lack the open segment's, and its reading is set only at the end.
  Gauges gauges_;
  Nanos taken_at_ = 0;
  Bytes taken_peak_ = 0;
};

}  // namespace jobgauge
