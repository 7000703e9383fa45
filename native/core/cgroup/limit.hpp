// memory.limit_in_bytes, memory.max and memory.high
//
//   50331648             a limit
//   9223372036854771712  none, on v1; the last digits depend on the page size
//   max                  none, on v2
#pragma once

#include <optional>
#include <string_view>

#include "core/cgroup/version.hpp"
#include "core/os/counter_file.hpp"
#include "core/units.hpp"

namespace jobgauge::cgroup {

std::optional<Bytes> parse_limit(std::string_view text);

// One cgroup's own limit, and how close its usage is.
class Limit {
 public:
  Limit(int folder, Version version);

  // Schedulers set a limit after making the cgroup, and rewrite it later.
  void read();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

  // How far `usage` can rise before the kernel starts to reclaim.
  [[nodiscard]] Bytes headroom(Bytes usage) const { return reclaims_at_ - usage; }

  [[nodiscard]] bool applies() const { return reclaims_at_ != kUnlimited; }

 private:
  CounterFile hard_;
  CounterFile high_;
  Bytes bytes_ = kUnlimited;
  Bytes reclaims_at_ = kUnlimited;
};

}  // namespace jobgauge::cgroup
