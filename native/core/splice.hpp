#pragma once

#include <algorithm>
#include <optional>

namespace jobgauge {

// A counter that follows that of a whole job for as long as a command is alone in it, and then goes on with
// the command's own, which counts from the command's start and may lack what has ended since.
template <typename Number>
class Splice {
 public:
  Number follow_job(Number job) {
    if (!origin_) origin_ = job;
    return latest_ = job;
  }

  Number follow_command(Number own) {
    if (!offset_) offset_ = std::max(origin_.value_or(0), latest_ - own);
    return latest_ = *offset_ + own;
  }

  [[nodiscard]] Number origin() const { return origin_.value_or(0); }
  [[nodiscard]] Number latest() const { return latest_; }

 private:
  std::optional<Number> origin_;
  std::optional<Number> offset_;
  Number latest_ = 0;
};

}  // namespace jobgauge
