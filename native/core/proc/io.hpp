// /proc/PID/io, which includes the descendants that the process has waited for.
//
//   rchar: 7674
//   read_bytes: 4096
//   write_bytes: 0
#pragma once

#include <optional>
#include <string_view>

#include "core/text.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

struct IoBytes {
  Bytes read = 0;
  Bytes written = 0;
};

inline std::optional<IoBytes> parse_io(std::string_view text) {
  const auto read = find_field(text, "read_bytes", ':');
  const auto written = find_field(text, "write_bytes", ':');
  if (!read || !written) return std::nullopt;
  return IoBytes{*read, *written};
}

}  // namespace jobgauge::proc
