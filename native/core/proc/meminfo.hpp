// /proc/meminfo
//
//   Cached:  204800 kB
//   Shmem:     9216 kB
#pragma once

#include <optional>
#include <string_view>

#include "core/os/counter_file.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

inline std::optional<Bytes> read_meminfo(int proc_root, std::string_view key) {
  const auto parse = [key](std::string_view text) { return find_field(text, key, ':'); };
  const auto kibibytes = CounterFile(proc_root, "meminfo").read(parse);
  return kibibytes ? std::optional(*kibibytes * kKiB) : std::nullopt;
}

}  // namespace jobgauge::proc
