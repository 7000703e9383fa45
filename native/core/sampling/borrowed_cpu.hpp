#pragma once

#include <memory>
#include <utility>

#include "core/target_reader.hpp"

namespace jobgauge {

// Takes CPU time from a process tree, for a cgroup that counts only memory: a Slurm job on v1 whose
// site does not use cgroup accounting.
class BorrowedCpu final : public TargetReader {
 public:
  BorrowedCpu(std::unique_ptr<TargetReader> memory, std::unique_ptr<TargetReader> tree)
      : memory_(std::move(memory)), tree_(std::move(tree)) {}

  bool read(Nanos now, Depth depth) override {
    constexpr Nanos kTreePeriod = 250 * kMillisecond;
    const bool present = memory_->read(now, depth);
    if (depth == Depth::kExact || now - tree_->reading().cpu_read_at >= kTreePeriod) tree_->read(now, depth);
    reading_ = memory_->reading();
    reading_.totals.cpu = tree_->reading().totals.cpu;
    return present;
  }

  bool reset_watermark() override { return memory_->reset_watermark(); }
  [[nodiscard]] OomSnapshot snapshot(bool at_kill) const override { return memory_->snapshot(at_kill); }

 private:
  std::unique_ptr<TargetReader> memory_;
  std::unique_ptr<TargetReader> tree_;
};

}  // namespace jobgauge
