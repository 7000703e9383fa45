#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/sampling/progress.hpp"
#include "core/sampling/sample_buffer.hpp"
#include "core/sampling/schedule.hpp"
#include "core/sampling/segment.hpp"

namespace jobgauge {

enum class MarkResult { kTaken, kEmptyName, kNameTooLong, kTooMany, kEnded };

// Why a mark was refused, as a phrase for a message.
const char* describe(MarkResult result);

// All that a watch has gathered since it was last asked.
struct Batch {
  std::vector<Sample> samples;
  std::vector<Segment> segments;
  Totals totals;
  bool has_charged = false;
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
  static constexpr std::int64_t kMaxMarks = 100'000;

  // Takes the first reading. `on_event` asks for a batch to be taken soon: after an OOM kill, when needed
  // memory nears the limit, and at the end. It is called with the watch locked, and must not block.
  Watch(std::unique_ptr<Source> source, Nanos epoch, Nanos interval, std::function<void()> on_event);

  // Takes a sample if one is due, and returns the next deadline: kNever once the watch has ended.
  // `cpu_mark` is the calling thread's CPU time when it was last looked at, and is moved on.
  Nanos serve(Nanos& cpu_mark);

  MarkResult mark(Mark mark);

  // Takes the last reading and closes the target's files. Later calls do nothing.
  void finish();

  Batch take_batch();
  WatchStatus status();

 private:
  bool read(Nanos now, Depth depth);
  void include_reading();
  void open_segment();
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
  std::int64_t marks_ = 0;
  bool near_limit_ = false;
};

}  // namespace jobgauge
