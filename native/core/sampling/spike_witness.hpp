#pragma once

#include <optional>

#include "core/target_reader.hpp"

namespace jobgauge {

// Tells afterwards how high needed memory went between two readings, so that a still target can be left
// alone.
//
// The kernel's watermark has the height of any spike that passed it. That was needed memory as far as page
// faults explain it, or as far as traffic with disks cannot, and otherwise a temporary file. So
// the witness stands only while a new peak of the open segment would have to pass the watermark, while
// faults are few, and while other jobs' traffic cannot mislead it. A lower spike changes no figure, and is
// drawn from the faults alone.
class SpikeWitness {
 public:
  // A witness that `is_one_of_many` must cost less. It counts seldom, leaves tmpfs files to the
  // `HostGrowthTrigger`, and draws no lower spike.
  explicit SpikeWitness(bool is_one_of_many) : is_one_of_many_(is_one_of_many) {}

  // Returns whether it can answer for the time from the latest reading to the next.
  bool stand(TargetReader& reader, Bytes segment_peak, Nanos now);

  // Whether it stands, and a large spike could pass beneath the watermark.
  [[nodiscard]] bool has_room_below() const { return stance_ && stance_->has_room_below; }

  // Whether it stands, and the watermark has not risen since.
  [[nodiscard]] bool has_no_news(TargetReader& reader) const {
    return stance_ && reader.read_watermark() == stance_->watermark;
  }

  // This comes just before each reading, so that memory which is still growing is not taken for a spike.
  void hear(TargetReader& reader);

  // This comes just after each reading. It returns the height of a spike that neither reading shows.
  std::optional<Bytes> testify(TargetReader& reader, Bytes segment_peak, Nanos now);

 private:
  struct Stance {
    Bytes needed;
    Bytes charged;
    Bytes watermark;
    bool has_room_below;
    Bytes of_no_kind;
  };

  void count(TargetReader& reader, Nanos now);
  Bytes needed_part(TargetReader& reader, Bytes rise, const Faults& faults) const;

  bool is_one_of_many_;
  std::optional<Stance> stance_;
  // What `hear` has read for the latest reading.
  std::optional<Bytes> watermark_;
  std::optional<Faults> heard_;
  // The faults when they were last counted, and whether the period before that could be answered for.
  std::optional<Faults> counted_;
  Nanos counted_at_ = 0;
  bool was_calm_ = false;
  std::optional<Work> work_;
  Nanos work_read_at_ = 0;
  // The faults that have been answered for.
  Faults known_;
  Nanos refused_until_ = 0;
};

}  // namespace jobgauge
