#pragma once

#include <algorithm>
#include <cmath>

#include "core/proc/large_reads.hpp"
#include "core/proc/open_file_scan.hpp"

namespace jobgauge::proc {

// What the scans have shown of one file, and how much of it that makes a working file.
struct HeldFile {
  // These two are as of the latest scan that found the file open. The first is all the job's traffic.
  Traffic by_then;
  OpenFileScan::File then;
  // How many times over the file has been read, by the counters.
  double passes = 0;
  // The bytes that were read in small pieces by position, and those that the offsets show.
  Bytes looked_up = 0;
  Bytes streamed = 0;
  LargeReads large_reads{};
  // How many scans have found its readers further back than before.
  int returns = 0;
  // The pages that were dirtied by scattered writes, in bytes.
  Bytes scattered = 0;
  // The most that was read from other files while it was last closed, and its passes by the end of that.
  Bytes between_uses = 0;
  double passes_at_opening = 0;
  // The scans that have found it, and the unbroken runs of those.
  std::int64_t scans = 0;
  std::int64_t openings = 1;
  bool is_open = true;

  // Whether the scan before the one that is being taken in found it.
  [[nodiscard]] bool was_open() const { return scans > 0 && is_open; }

  // All that has been read of it. No scan sees the start or the end of a pass, so this is in whole passes.
  [[nodiscard]] Bytes read() const {
    const double most = std::max(passes, ratio(std::max(streamed, looked_up), then.size));
    return static_cast<Bytes>(std::ceil(most)) * then.size;
  }

  // `by_now` is all the job's traffic. A file that is one of several in turn is in use until it has missed
  // its turn.
  [[nodiscard]] Bytes working_part(const Traffic& by_now) const {
    if (!is_open && by_now.since(by_then).from_cache_at_most >= 2 * between_uses) return 0;
    if (std::max(passes, ratio(streamed, then.size)) >= kManyPasses) return then.size;
    // Writes no longer show as scattered once about half of the pages are dirty.
    return std::min(
        then.size, std::max(static_cast<Bytes>(static_cast<double>(looked_up) / kManyPasses), 2 * scattered));
  }

  // Whether it counts whole, or stays open long enough to tell how much of it should.
  [[nodiscard]] bool is_known(const Traffic& by_now) const {
    return scans >= 4 * openings || working_part(by_now) == then.size;
  }
};

}  // namespace jobgauge::proc
