#pragma once

#include <memory>
#include <utility>

#include "core/target_reader.hpp"

namespace jobgauge {

// A reader that corrects what another one reads. It passes on whatever it does not override.
class ReaderWrapper : public TargetReader {
 public:
  bool is_at_rest(Nanos now) override { return inner_->is_at_rest(now); }
  std::optional<Nanos> peek_cpu(Nanos now) override { return inner_->peek_cpu(now); }
  bool reset_watermark() override { return inner_->reset_watermark(); }
  std::optional<Bytes> read_watermark() override {
    return reading_.watermark ? inner_->read_watermark() : std::nullopt;
  }
  std::optional<Faults> read_faults() override { return inner_->read_faults(); }
  std::optional<Work> read_work() override { return inner_->read_work(); }
  [[nodiscard]] OomSnapshot snapshot(bool at_kill) const override { return inner_->snapshot(at_kill); }
  [[nodiscard]] std::optional<double> value(std::string_view name) const override {
    return inner_->value(name);
  }
  [[nodiscard]] std::vector<pid_t> processes() const override { return inner_->processes(); }
  [[nodiscard]] bool disowns(pid_t pid) const override { return inner_->disowns(pid); }
  void note_process_change() override { inner_->note_process_change(); }
  void forget_recent_peak() override { inner_->forget_recent_peak(); }
  void note_neighbours_spike(Bytes height) override { inner_->note_neighbours_spike(height); }

 protected:
  explicit ReaderWrapper(std::unique_ptr<TargetReader> inner) : inner_(std::move(inner)) {}

  // Reads the inner reader, and starts this one's reading as a copy of that.
  bool read_inner(Nanos now, Depth depth) {
    const bool present = inner_->read(now, depth);
    reading_ = inner_->reading();
    return present;
  }

 private:
  std::unique_ptr<TargetReader> inner_;
};

}  // namespace jobgauge
