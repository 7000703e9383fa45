#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "core/sampling/segment_log.hpp"

namespace jobgauge {

struct TickContext;

enum class MarkResult { kTaken, kEmptyName, kNameTooLong, kTooMany, kEnded };

// How soon a watch's batch should be taken.
enum class Urgency { kNone, kRoutine, kNewPeak, kAtOnce };

// Says why a mark was refused, as a phrase for a message.
const char* describe(MarkResult result);

// One target being sampled. Peaks, totals and marks are all settled here, so they are right however
// rarely a batch is taken. Any thread may call any public method.
//
// When to read is up to the subclass: `FixedRateWatch`, `RestingWatch` or `AdaptiveWatch`.
class Watch {
 public:
  static constexpr size_t kMaxMarks = 100'000;

  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  virtual ~Watch() = default;

  // Takes a sample if one is due, and returns the next deadline: kNever once the watch has ended.
  Nanos serve(TickContext& context);

  // `number`, if given, is set to the count of marks so far, this one included.
  MarkResult mark(Mark mark, size_t* number = nullptr);

  // Returns the peaks between two marks, given by their numbers. Number 0 is the start.
  Peaks peaks_between(size_t first, size_t last);

  // Takes the last reading and closes the target's files. Later calls do nothing.
  void finish();

  // The target must have an account of GPUs. Returns false once the watch has ended.
  bool take_round(const gpu::Round& round);
  void give_gpus(std::vector<std::string> ids);

  Urgency urgency(Nanos now);
  Batch take_batch();
  WatchStatus status();

 protected:
  // Takes the first reading. `on_event` asks for a batch to be taken soon. It is called with the watch
  // locked, and must not block.
  Watch(Target target, Nanos epoch, Nanos interval, std::function<void()> on_event,
        const std::optional<Past>& past);

  // The methods below are called with the watch locked, and only before it has ended.

  // Serves a tick that is due, and moves the schedule on.
  virtual void tick(Nanos now, TickContext& context) = 0;
  // Puts the latest reading into `samples_`.
  virtual void keep_sample() = 0;
  // Gives the urgency of a batch that has no event and no mark.
  [[nodiscard]] virtual Urgency urgency_of_samples(Nanos now) const = 0;
  // Whether a mark can go without a reading of its own.
  [[nodiscard]] virtual bool is_fresh_for_mark(Nanos /*now*/) const { return false; }
  virtual void on_mark(Nanos /*now*/) {}

  // Reads the target and keeps the sample. If the target has gone, this ends the watch and returns false.
  bool read(Nanos now, Depth depth);

  std::mutex mutex_;
  Schedule schedule_;
  SegmentLog log_;
  SampleBuffer samples_;
  // How things stood when the last batch was taken.
  struct {
    Nanos time = 0;
    Peaks peaks;
    bool was_near_limit = false;
  } taken_;
  // When the first reading, or that for the latest mark, was over.
  Nanos exact_until_;

 private:
  void end(Nanos now);

  // The peaks of the segment before each mark.
  std::vector<Peaks> peaks_;
  std::int64_t refused_marks_ = 0;
};

}  // namespace jobgauge
