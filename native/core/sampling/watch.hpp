#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/sampling/limit_alarm.hpp"
#include "core/sampling/progress.hpp"
#include "core/sampling/sample_buffer.hpp"
#include "core/sampling/schedule.hpp"
#include "core/sampling/segment.hpp"

namespace jobgauge {

enum class MarkResult { kTaken, kEmptyName, kNameTooLong, kTooMany, kEnded };

// Why a mark was refused, as a phrase for a message.
const char* describe(MarkResult result);

// The first OOM kill or, until there is one, a close approach to the limit.
struct Incident {
  // Since the watch began, and so is the scene's `counted_at`.
  Nanos time = 0;
  bool killed = false;
  Scene scene;
};

struct Peaks {
  Bytes needed = 0;
  std::optional<Bytes> charged;
};

// All that a watch has gathered since it was last asked.
struct Batch {
  std::vector<Sample> samples;
  std::vector<Segment> segments;
  // The open segment up to the latest reading. Once the watch has ended, it is the last of the closed.
  Segment latest;
  std::optional<Incident> incident;
  bool ended = false;
};

struct WatchStatus {
  Nanos started_at = 0;
  TickCounts counts;
  std::int64_t merged_samples = 0;
  std::int64_t refused_marks = 0;
  bool truncated = false;
  bool target_gone = false;
};

// One target being sampled. Peaks, totals and marks are all settled here, so they are right however
// rarely a batch is taken. Any thread may call any method.
class Watch {
 public:
  static constexpr size_t kMaxMarks = 100'000;

  // Takes the first reading. `on_event` asks for a batch to be taken soon: after an OOM kill, when needed
  // memory nears the limit, and at the end. It is called with the watch locked, and must not block.
  Watch(std::unique_ptr<Source> source, Nanos epoch, Nanos interval, std::function<void()> on_event);

  // Takes a sample if one is due, and returns the next deadline: kNever once the watch has ended.
  // `cpu_mark` is the calling thread's CPU time when it was last looked at, and is moved on.
  Nanos serve(Nanos& cpu_mark);

  // `number`, if given, is set to the count of marks so far, this one included.
  MarkResult mark(Mark mark, size_t* number = nullptr);

  // Between two marks, by their numbers. Number 0 is the start.
  Peaks peaks_between(size_t first, size_t last);

  // Takes the last reading and closes the target's files. Later calls do nothing.
  void finish();

  Batch take_batch();
  WatchStatus status();

 private:
  bool read(Nanos now, Depth depth);
  void include_reading();
  void raise_incident(Nanos now, bool killed);
  void open_segment();
  [[nodiscard]] Segment segment_until(Nanos time) const;
  void close_segment(Nanos now, std::optional<Mark> ended_by);
  void end(Nanos now);

  std::mutex mutex_;
  // Null once the watch has ended.
  std::unique_ptr<Source> source_;
  std::function<void()> on_event_;
  WatchStatus status_;
  Schedule schedule_;
  Progress progress_;
  SampleBuffer samples_;
  std::vector<Segment> closed_;
  Segment open_;
  // A watermark above this was reached during the open segment.
  Bytes watermark_before_ = 0;
  // Of the segment before each mark.
  std::vector<Peaks> peaks_;
  Nanos opened_at_ = 0;
  Nanos read_at_ = 0;
  LimitAlarm alarm_;
  std::optional<Incident> incident_;
  bool killed_ = false;
};

}  // namespace jobgauge
