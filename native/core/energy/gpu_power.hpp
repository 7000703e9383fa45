// nvidia-smi --query-gpu=index,power.draw --format=csv,noheader,nounits
//
//   0, 631.95
//   1, [N/A]
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.hpp"

namespace jobgauge::energy {

// The power of a node's GPUs, which have no energy counter to read. Each figure holds until the next, or
// until it is stale. It reads no clock.
class GpuPower {
 public:
  static constexpr Nanos kStaleAfter = 5 * kSecond;
  static constexpr size_t kMaxGpus = 256;

  struct Draw {
    double joules = 0;
    // For how much of the time some GPU had no figure.
    Nanos missed = 0;
  };

  // Takes the next piece of nvidia-smi's output. Lines that it does not know are ignored.
  void take(std::string_view output, Nanos now);

  // `from` is no earlier than the latest `take`.
  [[nodiscard]] Draw between(Nanos from, Nanos to) const;

  [[nodiscard]] bool has_reported() const { return has_reported_; }

 private:
  struct Gpu {
    std::optional<double> watts;
    Nanos heard_at = 0;
  };

  void take_line(std::string_view line, Nanos now);

  // The GPUs are kept by their index. A job may be shown only some of them.
  std::vector<std::optional<Gpu>> gpus_;
  std::string line_;
  bool has_reported_ = false;
};

}  // namespace jobgauge::energy
