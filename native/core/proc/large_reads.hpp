#pragma once

#include <algorithm>

#include "core/proc/file_census.hpp"
#include "core/proc/io.hpp"

namespace jobgauge::proc {

// What has been read of one file in large pieces by their position, as by HDF5 or Parquet.
//
// On a warm node nothing tells many passes over a part of the file from one pass over more of it. So the
// reads are taken to be many passes, unless they add up to the whole file once or twice.
class LargeReads {
 public:
  // `gain` is the file's share of what was read between two scans.
  void add(const Traffic& gain) {
    // A cgroup's own counters show what it was the first to read.
    if (read_ == 0 && gain.from_disk > gain.from_cache) began_cold_ = true;
    if (began_cold_ || !gain.is_in_large_pieces()) return;
    from_cache_ += gain.from_cache;
    read_ += gain.from_cache + gain.from_disk;
    note_gap(gain);
  }

  // The file was opened or closed between two scans, so `gain` may have been of this file.
  void note_gap(const Traffic& gain) {
    largest_gain_ = std::max(largest_gain_, gain.from_cache + gain.from_disk);
  }

  // The most that may have been read many times over. It falls to 0 at the end of a whole pass.
  [[nodiscard]] Bytes most_reread(Bytes size) const {
    for (const Bytes whole : {size, 2 * size}) {
      const Bytes slack = whole / 20;
      if (read_ <= whole + slack && read_ + 2 * largest_gain_ >= whole - slack) return 0;
    }
    return std::min(size, static_cast<Bytes>(static_cast<double>(from_cache_) / kManyPasses));
  }

 private:
  Bytes from_cache_ = 0;
  Bytes read_ = 0;
  // As much again may have been read before the first scan, and after the last.
  Bytes largest_gain_ = 0;
  bool began_cold_ = false;
};

}  // namespace jobgauge::proc
