// /proc/PID/limits
//
//   Max data size             unlimited            unlimited            bytes
//   Max address space         2147483648           2147483648           bytes
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/proc/memory.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {

// How much a process has mapped of one kind, and the limit on that.
struct AddressUse {
  Bytes used = 0;
  Bytes limit = 0;

  [[nodiscard]] double share() const {
    return limit > 0 ? static_cast<double>(used) / static_cast<double>(limit) : 0;
  }
  void raise(const AddressUse& other) {
    if (other.share() > share()) *this = other;
  }
};

// Torque, and Slurm with VSizeFactor, set these by the job's request. They count pages that are never
// touched. Each is 0 for no limit.
struct AddressLimits {
  Bytes all = 0;
  Bytes data = 0;

  // The kernel keeps no peak of the data, so all that has been unmapped is taken to have been data.
  [[nodiscard]] AddressUse fullest(const Status& status) const {
    AddressUse use{status.peak_address_space, all};
    use.raise({status.data + std::max<Bytes>(status.peak_address_space - status.address_space, 0), data});
    return use;
  }
};

inline std::optional<AddressLimits> parse_address_limits(std::string_view text) {
  const auto soft = [text](std::string_view name) {
    const size_t at = text.find(name);
    return at == std::string_view::npos ? 0 : parse_number(text.substr(at + name.size())).value_or(0);
  };
  return AddressLimits{soft("Max address space"), soft("Max data size")};
}

}  // namespace jobgauge::proc
