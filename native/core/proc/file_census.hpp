#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "core/proc/open_files.hpp"

namespace jobgauge::proc {

// A file is a working file once it has been read this many times over.
constexpr double kManyPasses = 2.5;

// Estimates the size of a set of files that are read again and again, from sightings of a few of them.
//
// As in counting wild animals, the fewer are seen twice, the more have never been seen. The estimate is
// Chao's: with f1 seen once and f2 seen twice, f1 * f1 / (2 * f2) are unseen.
class FileCensus {
 public:
  // The cache that the files take which have surely been read many times over, and those which may have been.
  struct Estimate {
    Bytes least = 0;
    Bytes most = 0;
  };

  // Notes that a file has been found open, which it was not at the look before. It is not empty.
  void sight(const FileId& id, Bytes size);

  // `read` is all that has been read from the set. The files that are `counted` elsewhere are left out.
  [[nodiscard]] Estimate estimate(Bytes read, const std::function<bool(const FileId&)>& counted) const;

 private:
  static constexpr size_t kMostFiles = 4096;

  struct Sighted {
    Bytes size = 0;
    int times = 0;
  };

  [[nodiscard]] bool is_kept(const FileId& id) const;

  std::map<FileId, Sighted> files_;
  // One file in this many is kept, always the same ones.
  std::uint64_t one_in_ = 1;
};

}  // namespace jobgauge::proc
