#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/proc/open_files.hpp"

namespace jobgauge::proc {

// A file is a working file once it has been read this many times over.
constexpr double kManyPasses = 2.5;

// A file that has been found open, or a piece that has been found mapped, which it was not at the look
// before. It is not empty.
struct Sighting {
  FileId id;
  Bytes size = 0;
  // A number that stands for its folder, and how many entries that has, if they have been counted.
  size_t folder = 0;
  std::optional<std::int64_t> entries;
  std::int64_t piece = 0;
  Bytes whole_size = size;
  // A file that the job has written lately may well be a temporary one.
  Nanos modified_at = 0;
  bool is_fresh = false;
  // Where its reader was, or 0 if that is not known.
  Bytes offset = 0;
};

// Estimates the size of a set of files that are read again and again, from sightings of a few of them.
//
// As in counting wild animals, the fewer are seen twice, the more have never been seen. The estimate is
// Chao's: with f1 seen once and f2 seen twice, f1 * f1 / (2 * f2) are unseen. Where some files stay open
// longer than others that is too few, by up to three times in trials. So four times as many are allowed for,
// but no more in a folder than it has.
class FileCensus {
 public:
  // The cache that the files take which have surely been read many times over, and those which may have been.
  struct Estimate {
    Bytes least = 0;
    Bytes most = 0;
  };

  // All that has been read from the set, as it is likely to be and as it can be at most.
  struct Read {
    Bytes likely = 0;
    Bytes most = likely;
    // What has been read from the cache and from no file that is counted elsewhere. It may be of no file.
    Bytes unexplained = 0;
  };

  // An estimate of pieces is no more than this many times what has been seen.
  static constexpr int kMostForEachSeen = 8;

  void add(const Sighting& sighting);

  // The files that are `counted` elsewhere are left out.
  [[nodiscard]] Estimate estimate(std::optional<Read> read,
                                  const std::function<bool(const FileId&)>& counted) const;
  // Nothing counts what is read through mappings. So pieces are a set once a tenth of them have been seen
  // twice.
  [[nodiscard]] Estimate estimate_pieces() const;

 private:
  static constexpr size_t kMostFiles = 4096;

  // The offsets at which a file's readers have been found.
  struct Course {
    Bytes first = 0;
    Bytes latest = 0;
    bool has_gone_back = false;

    [[nodiscard]] Course with(Bytes offset) const;
    [[nodiscard]] bool is_one_pass(const Read& read) const;
  };

  struct Sighted : Sighting {
    int times = 0;
    // The numbers of its first and its latest sighting, among those of all files.
    std::int64_t first = 0;
    std::int64_t latest = 0;
    Course course;
  };

  [[nodiscard]] bool is_kept(const PieceId& id) const;
  [[nodiscard]] std::vector<Sighted> candidates(std::optional<Read> read,
                                                const std::function<bool(const FileId&)>& counted) const;

  std::map<PieceId, Sighted> files_;
  std::int64_t sightings_ = 0;
  // One file in this many is kept, always the same ones.
  std::uint64_t one_in_ = 1;
};

}  // namespace jobgauge::proc
