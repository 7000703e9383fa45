// /proc/PID/io, which includes the descendants that the process has waited for.
//
//   rchar: 7674
//   wchar: 120
//   syscr: 12
//   read_bytes: 4096
//   write_bytes: 0
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/text.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

struct IoBytes {
  Bytes read = 0;
  Bytes written = 0;
  // What was passed to calls such as read and write, whatever the descriptor was for.
  Bytes read_in_calls = 0;
  Bytes written_in_calls = 0;
  // What was written to anything but a disk: to pipes, sockets and tmpfs.
  Bytes written_elsewhere = 0;

  IoBytes& operator+=(const IoBytes& other) {
    read += other.read;
    written += other.written;
    read_in_calls += other.read_in_calls;
    written_in_calls += other.written_in_calls;
    written_elsewhere += other.written_elsewhere;
    return *this;
  }
};

inline std::optional<IoBytes> parse_io(std::string_view text) {
  const auto read = find_field(text, "read_bytes", ':');
  const auto written = find_field(text, "write_bytes", ':');
  if (!read || !written) return std::nullopt;
  const Bytes written_in_calls = find_field(text, "wchar", ':').value_or(0);
  return IoBytes{*read, *written, find_field(text, "rchar", ':').value_or(0), written_in_calls,
                 std::max<Bytes>(written_in_calls - *written, 0)};
}

struct Reads {
  Bytes from_cache = 0;
  Bytes from_disk = 0;
  std::int64_t calls = 0;
};

// What the process has read from the file cache is an estimate. What it read includes pipes and
// sockets, but within a job the writer of a pipe takes as much away again.
inline std::optional<Reads> parse_reads(std::string_view text) {
  constexpr Bytes kLargest = Bytes{1} << 50;
  const auto count = [&](std::string_view key) {
    return std::min(find_field(text, key, ':').value_or(0), kLargest);
  };
  const Bytes written_to_pipes = std::max<Bytes>(count("wchar") - count("write_bytes"), 0);
  // A long call is counted at its end, and what it reads from the disk as it goes.
  return Reads{std::max<Bytes>(count("rchar") - count("read_bytes"), 0) - written_to_pipes,
               count("read_bytes"), count("syscr")};
}

}  // namespace jobgauge::proc
