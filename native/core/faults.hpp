#pragma once

#include <algorithm>
#include <cstdint>

#include "core/os/pages.hpp"

namespace jobgauge {

// Counts of page faults. Their origin is arbitrary, so the methods are for the difference of two.
struct Faults {
  std::int64_t all = 0;
  // Those that brought in a huge page. cgroup v1 does not count them, and has the whole host's count instead.
  std::int64_t huge = 0;
  std::int64_t huge_on_host = 0;
  // How often memory was charged, for a fault or for a file. Only cgroup v1 counts that.
  std::int64_t charges = 0;

  Faults operator-(const Faults& before) const {
    return {all - before.all, huge - before.huge, huge_on_host - before.huge_on_host,
            charges - before.charges};
  }

  // Many more charges than faults are a file's, and the host's huge pages are then taken to be another job's.
  [[nodiscard]] std::int64_t most_huge() const {
    return huge + (charges > all + 256 ? 0 : std::min(huge_on_host, all));
  }

  // These two give what the faults have brought in. They differ only on cgroup v1.
  [[nodiscard]] Bytes least_bytes() const { return all * page_size() + huge * huge_page_size(); }
  [[nodiscard]] Bytes most_bytes() const { return all * page_size() + most_huge() * huge_page_size(); }
};

}  // namespace jobgauge
