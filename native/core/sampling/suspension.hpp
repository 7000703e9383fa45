#pragma once

#include <memory>
#include <utility>

#include "core/reader_wrapper.hpp"

namespace jobgauge {

// Counts the time for which a job was suspended, in a sampler that is part of the job and is stopped with it.
// That shows as a tick that comes over a second late, with next to no CPU time used meanwhile.
class NotingSuspension final : public ReaderWrapper {
 public:
  NotingSuspension(std::unique_ptr<TargetReader> job, Nanos interval)
      : ReaderWrapper(std::move(job)), interval_(interval) {}

  bool read(Nanos now, Depth depth) override {
    const Nanos lateness = read_at_ == 0 ? 0 : now - read_at_ - interval_;
    const bool is_late = lateness > kSecond;
    const bool present = read_inner(now, is_late ? Depth::kExact : depth);
    if (is_late && cpu() - cpu_then_ < lateness / 4) suspended_ += lateness;
    read_at_ = now;
    cpu_then_ = cpu();
    return present;
  }

  std::optional<Nanos> peek_cpu(Nanos now) override {
    const auto peeked = ReaderWrapper::peek_cpu(now);
    read_at_ = now;
    cpu_then_ = peeked.value_or(cpu_then_);
    return peeked;
  }

  [[nodiscard]] std::optional<double> value(std::string_view name) const override {
    return name == "suspendedSeconds" ? to_seconds(suspended_) : ReaderWrapper::value(name);
  }

 private:
  [[nodiscard]] Nanos cpu() const { return reading_.totals.cpu.value_or(CpuTime{}).total; }

  Nanos interval_;
  Nanos read_at_ = 0;
  Nanos cpu_then_ = 0;
  Nanos suspended_ = 0;
};

}  // namespace jobgauge
