// memory.limit_in_bytes, memory.max and memory.high
//
//   50331648             a limit
//   9223372036854771712  none, on v1; the last digits depend on the page size
//   max                  none, on v2
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/cgroup/version.hpp"
#include "core/os/control_file.hpp"
#include "core/units.hpp"

namespace jobgauge::cgroup {

std::optional<Bytes> parse_limit(std::string_view text);

// One cgroup's own limits. The kernel kills at the hard limit. At memory.high it only reclaims and throttles.
class Limit {
 public:
  // `above` leads from `folder` to the cgroup, as in "../../".
  Limit(int folder, Version version, const std::string& above = "");

  // Schedulers set a limit after making the cgroup, and rewrite it later. Returns whether the hard limit
  // has changed.
  bool read();

  // The hard limit.
  [[nodiscard]] Bytes bytes() const { return bytes_; }

  // The lower of the two limits.
  [[nodiscard]] Bytes reclaims_at() const { return reclaims_at_; }

  // How far `usage` can rise before the kernel starts to reclaim.
  [[nodiscard]] Bytes room_to_reclaim(Bytes usage) const { return reclaims_at_ - usage; }

  // Whether the cgroup has a limit of either kind.
  [[nodiscard]] bool applies() const { return reclaims_at_ != kUnlimited; }

 private:
  ControlFile hard_;
  ControlFile high_;
  Bytes bytes_ = kUnlimited;
  Bytes reclaims_at_ = kUnlimited;
};

}  // namespace jobgauge::cgroup
