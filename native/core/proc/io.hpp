// /proc/PID/io, which includes the descendants that the process has waited for.
//
//   rchar: 7674
//   wchar: 120
//   syscr: 12
//   read_bytes: 4096
//   write_bytes: 0
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "core/os/pages.hpp"
#include "core/proc/path.hpp"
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

struct Traffic {
  // This is an estimate. What a process reads includes pipes and sockets, but within a job the writer of a
  // pipe takes as much away again. So does a writer to /dev/null or tmpfs, which makes it too low.
  Bytes from_cache = 0;
  Bytes from_cache_at_most = 0;
  Bytes from_disk = 0;
  std::int64_t read_calls = 0;
  // What was passed to calls such as write, and the clean pages of the cache that were made dirty in any way.
  Bytes written = 0;
  Bytes dirtied = 0;
  std::int64_t write_calls = 0;

  static constexpr std::array kCounts{&Traffic::from_cache, &Traffic::from_cache_at_most,
                                      &Traffic::from_disk,  &Traffic::read_calls,
                                      &Traffic::written,    &Traffic::dirtied,
                                      &Traffic::write_calls};

  Traffic& operator+=(const Traffic& other) {
    for (const auto count : kCounts) this->*count += other.*count;
    return *this;
  }

  // The cache that the reads would take, if none had been of the same page as another.
  [[nodiscard]] Bytes touched() const { return from_cache_at_most + from_disk + read_calls * page_size(); }

  // A database's pages are no larger than 16 KiB.
  [[nodiscard]] bool is_in_large_pieces() const { return from_cache > 16 * kKiB * read_calls; }

  // A sum falls when a process leaves whose parent is not a part of it.
  [[nodiscard]] Traffic since(const Traffic& before) const {
    Traffic gain;
    for (const auto count : kCounts) gain.*count = std::max<Bytes>(this->*count - before.*count, 0);
    return gain;
  }
};

inline std::optional<Traffic> parse_traffic(std::string_view text) {
  constexpr Bytes kLargest = Bytes{1} << 50;
  const auto count = [&](std::string_view key) {
    return std::min(find_field(text, key, ':').value_or(0), kLargest);
  };
  // A long call is counted at its end, and what it reads from the disk as it goes.
  const Bytes at_most = std::max<Bytes>(count("rchar") - count("read_bytes"), 0);
  const Bytes written_elsewhere = std::max<Bytes>(count("wchar") - count("write_bytes"), 0);
  return Traffic{
      at_most - written_elsewhere, at_most,       count("read_bytes"), count("syscr"), count("wchar"),
      count("write_bytes"),        count("syscw")};
}

inline Traffic traffic_of(int proc_root, pid_t pid) {
  return open_file(proc_root, pid, "io").read(parse_traffic).value_or(Traffic{});
}

}  // namespace jobgauge::proc
