// /proc/loadavg ends with the number of the host's threads and its newest pid.
//
//   0.20 0.18 0.12 1/80 11206
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/os/control_file.hpp"

namespace jobgauge::proc {

// Tells in one read whether any process of the host can have come or gone.
class Turnover {
 public:
  explicit Turnover(int proc_root) : loadavg_(proc_root, "loadavg") {}

  // Returns false if none has since the last call.
  bool has_moved() {
    const auto compare = [this](std::string_view text) {
      take_until(text, '/');
      const bool differs = text != counts_;
      if (differs) counts_ = text;
      return std::optional(differs);
    };
    return loadavg_.read(compare).value_or(true);
  }

 private:
  ControlFile loadavg_;
  std::string counts_;
};

}  // namespace jobgauge::proc
