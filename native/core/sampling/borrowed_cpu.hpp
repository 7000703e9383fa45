#pragma once

#include <memory>
#include <utility>

#include "core/reader_wrapper.hpp"

namespace jobgauge {

// Takes CPU time from a process tree, for a cgroup that counts only memory: a Slurm job on v1 whose
// site does not use cgroup accounting.
class BorrowedCpu final : public ReaderWrapper {
 public:
  BorrowedCpu(std::unique_ptr<TargetReader> memory, std::unique_ptr<TargetReader> tree)
      : ReaderWrapper(std::move(memory)), tree_(std::move(tree)) {}

  bool read(Nanos now, Depth depth) override {
    constexpr Nanos kTreePeriod = 250 * kMillisecond;
    const bool present = read_inner(now, depth);
    if (depth == Depth::kExact || now - tree_->reading().cpu_read_at >= kTreePeriod) tree_->read(now, depth);
    reading_.totals.cpu = tree_->reading().totals.cpu;
    return present;
  }

  [[nodiscard]] std::optional<double> value(std::string_view name) const override {
    return name == "unseenCpuSeconds" ? tree_->value(name) : ReaderWrapper::value(name);
  }

 private:
  std::unique_ptr<TargetReader> tree_;
};

}  // namespace jobgauge
