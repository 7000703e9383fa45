// io.stat (v2)
//
//   7:0 rbytes=2097152 wbytes=4194304 rios=2 wios=4 dbytes=0 dios=0
//
// v1 has no counterpart worth reading: blkio counts only devices that have a throttle rule.
#pragma once

#include <optional>
#include <string_view>

#include "core/target_reader.hpp"
#include "core/text.hpp"

namespace jobgauge::cgroup {

// The sum over all devices. An empty file is a cgroup that has done no I/O.
inline std::optional<IoBytes> parse_io_stat(std::string_view text) {
  IoBytes io;
  bool overflowed = false;
  for_each_field(text, ' ', [&](std::string_view /*device*/, std::string_view fields) {
    while (!fields.empty()) {
      std::string_view value = take_until(fields, ' ');
      const std::string_view key = take_until(value, '=');
      if (key != "rbytes" && key != "wbytes") continue;
      Bytes& sum = key == "rbytes" ? io.read : io.written;
      overflowed |= __builtin_add_overflow(sum, parse_number(value).value_or(0), &sum);
    }
  });
  if (overflowed) return std::nullopt;
  return io;
}

}  // namespace jobgauge::cgroup
