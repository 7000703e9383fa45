#include "core/proc/file_census.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "core/os/pages.hpp"

namespace jobgauge::proc {
namespace {

constexpr double kForUnevenOdds = 4;
constexpr size_t kEnoughRepeats = 8;
constexpr std::int64_t kLeastSightingsBetweenPasses = 8;
// Neighbouring pieces come and go together where the cache has large pages, and are then one repeat.
constexpr std::int64_t kPiecesInLargePage = 32;

struct Files {
  // All of them, and those that were seen once and twice.
  double count = 0;
  double once = 0;
  double twice = 0;
  // The bytes of all, of those seen once, and of those seen more than twice.
  double bytes = 0;
  double bytes_seen_once = 0;
  double bytes_seen_often = 0;
  // The cache that they all take, which is in whole pages.
  double cache = 0;

  // The file stands for `weight` like it.
  void add(Bytes size, int times, double weight) {
    const double weighed = weight * static_cast<double>(size);
    ++count;
    once += times == 1 ? 1 : 0;
    twice += times == 2 ? 1 : 0;
    bytes += weighed;
    bytes_seen_once += times == 1 ? weighed : 0;
    bytes_seen_often += times > 2 ? weighed : 0;
    cache += weight * static_cast<double>(page_size()) *
             std::ceil(static_cast<double>(size) / static_cast<double>(page_size()));
  }
};

// The sighted files of one folder.
struct Folder {
  Files files;
  std::optional<std::int64_t> entries;
  // The sum of each sighting's whole file, and whether those are more than one.
  double whole_bytes = 0;
  std::optional<FileId> latest;
  bool has_many = false;

  void add(const Sighting& file, int times, double weight) {
    files.add(file.size, times, weight);
    entries = std::max(entries, file.entries);
    whole_bytes += static_cast<double>(file.whole_size);
    has_many |= std::exchange(latest, file.id).value_or(file.id) != file.id;
  }

  // The bytes of all that it has, seen or not.
  [[nodiscard]] std::optional<double> bytes() const {
    if (has_many && !entries) return std::nullopt;
    return static_cast<double>(has_many ? entries.value_or(0) : 1) * whole_bytes / files.count;
  }

  // Whether so much of it has been seen that many passes would have shown far more files twice.
  [[nodiscard]] bool is_passed_once() const {
    const auto in_all = bytes();
    if (!in_all) return false;
    const double share_seen = std::min(files.bytes / *in_all, 1.0);
    const double expected = files.count * share_seen / 2 * (kManyPasses - 1) / kManyPasses;
    return expected >= kEnoughRepeats && files.twice < expected / 4;
  }
};

class Tally {
 public:
  // Each file that is added stands for `weight` like it.
  explicit Tally(double weight) : weight_(weight) {}

  void add(const Sighting& file, int times) {
    all_.add(file.size, times, weight_);
    if (times > 1 && repeats_.size() < kEnoughRepeats)
      repeats_.emplace(file.id, file.piece / kPiecesInLargePage);
    folders_[file.folder].add(file, times, weight_);
  }

  [[nodiscard]] bool is_dwarfed_by(Bytes size) const {
    return weight_ * static_cast<double>(size) * all_.count > 16 * all_.bytes;
  }

  [[nodiscard]] FileCensus::Estimate estimate(std::optional<FileCensus::Read> counted,
                                              double read_of_others) const {
    if (all_.count == 0) return {};
    const auto passes_over = [&](Bytes read) {
      return (static_cast<double>(read) - read_of_others) / kManyPasses;
    };
    // These are the most bytes that can have had many passes, by the two counts of reads.
    const double for_pieces = is_set() ? FileCensus::kMostForEachSeen * all_.bytes : all_.bytes_seen_often;
    const double likely_room = counted ? passes_over(counted->likely) : for_pieces;
    const double most_room = counted ? passes_over(counted->most) : for_pieces;
    // Where many files have come back, the sightings say more than the likely count does.
    const double room = is_set() && !has_two_passes() ? most_room : likely_room;
    const double spread = 2 * std::sqrt(all_.twice);
    // Within a pass no file comes twice, so a set of few passes seems larger than it is.
    const double least = size_if((all_.twice + spread + 3) * kManyPasses / (kManyPasses - 1));
    const double most = size_if(std::max(all_.twice - spread, 0.2) / kForUnevenOdds);
    const bool is_sure = all_.count - all_.once >= 4 && likely_room >= most;
    const double in_set = room >= least ? std::min(room, most) : 0;
    // A file that is read in a moment may be seen only once, however often it is read.
    const bool may_explain = counted && passes_over(counted->unexplained) >= least;
    const double seen = may_explain ? all_.bytes : std::min(most_room, all_.bytes_seen_often);
    const auto cache_for = [&](double bytes) { return static_cast<Bytes>(bytes * all_.cache / all_.bytes); };
    return {cache_for(is_sure ? least : 0), cache_for(std::max(in_set, seen))};
  }

 private:
  [[nodiscard]] bool is_set() const {
    return all_.bytes_seen_once <= 0.9 * all_.bytes && repeats_.size() == kEnoughRepeats;
  }

  // Three passes would have shown f2 * f2 / (3 * f1) files a third time.
  [[nodiscard]] bool has_two_passes() const {
    return all_.bytes_seen_often == 0 && all_.twice * all_.twice > 12 * all_.once;
  }

  // Gives the bytes of the whole set, if as many as `twice` might as well have been seen twice.
  [[nodiscard]] double size_if(double twice) const {
    const double unseen_for_each = std::max(all_.once - 1, 0.0) / (2 * twice);
    double unseen_at_most = 0;
    for (const auto& [number, folder] : folders_) {
      const Files& files = folder.files;
      const auto in_folder = folder.bytes();
      // A sighting that is alone in its folder stands for unseen folders too.
      unseen_at_most +=
          in_folder && files.count > 1 ? *in_folder - files.bytes : files.bytes_seen_once * unseen_for_each;
    }
    return all_.bytes + std::clamp(unseen_at_most, 0.0, all_.bytes_seen_once * unseen_for_each);
  }

  double weight_;
  Files all_;
  std::set<PieceId> repeats_;
  std::map<size_t, Folder> folders_;
};

}  // namespace

FileCensus::Course FileCensus::Course::with(Bytes offset) const {
  if (offset == 0) return *this;
  return {first == 0 ? offset : first, offset, has_gone_back || offset <= latest};
}

// One command after another may each read the next part of a file. A few offsets of many passes can rise by
// chance, but then the job has read far more than lies between them, even with its pipes.
bool FileCensus::Course::is_one_pass(const Read& read) const {
  return !has_gone_back && latest - first > read.most / 8;
}

bool FileCensus::is_kept(const PieceId& id) const {
  // Inodes come in regular steps, which multiplying by 2^64 over the golden ratio breaks up.
  return ((id.first.second + id.second * 1021) * 0x9e3779b97f4a7c15U >> 32U) % one_in_ == 0;
}

void FileCensus::add(const Sighting& sighting) {
  const PieceId id{sighting.id, sighting.piece};
  if (!is_kept(id)) return;
  Sighted& file = files_[id];
  // A temporary file often gets the inode of the one before.
  if (sighting.is_fresh && sighting.modified_at != file.modified_at) file.times = 0;
  ++sightings_;
  file = {sighting, file.times + 1, file.times == 0 ? sightings_ : file.first, sightings_,
          file.course.with(sighting.offset)};
  if (files_.size() <= kMostFiles) return;
  one_in_ *= 2;
  for (auto each = files_.begin(); each != files_.end();)
    each = is_kept(each->first) ? std::next(each) : files_.erase(each);
}

// Leaves out the files that are known to be no part of a set.
std::vector<FileCensus::Sighted> FileCensus::candidates(
    std::optional<Read> read, const std::function<bool(const FileId&)>& counted) const {
  std::vector<Sighted> files;
  std::map<size_t, Folder> folders;
  std::set<PieceId> fresh_repeats;
  for (const auto& [id, sighted] : files_) {
    if (counted(sighted.id)) continue;
    Sighted& file = files.emplace_back(sighted);
    // A script that runs a few commands on one file, and then goes on to the next, does not come back to it.
    const auto near = kLeastSightingsBetweenPasses / static_cast<std::int64_t>(one_in_);
    if (file.latest - file.first < near && sightings_ - file.latest >= near) file.times = 1;
    if (read && file.course.is_one_pass(*read)) file.times = 1;
    if (file.is_fresh && file.times > 1) fresh_repeats.emplace(file.id, file.piece / kPiecesInLargePage);
    folders[file.folder].add(file, file.times, static_cast<double>(one_in_));
  }
  const auto is_left_out = [&](const Sighted& file) {
    return (file.is_fresh && fresh_repeats.size() < kEnoughRepeats) ||
           (file.times == 1 && folders[file.folder].is_passed_once());
  };
  files.erase(std::remove_if(files.begin(), files.end(), is_left_out), files.end());
  return files;
}

// A few large files, such as an input or a library, must not hide many small ones. So the set is tried up to
// each power of two in size.
FileCensus::Estimate FileCensus::estimate(std::optional<Read> read,
                                          const std::function<bool(const FileId&)>& counted) const {
  const auto weight = static_cast<double>(one_in_);
  // A larger file is taken to have been read whole at each sighting.
  const auto read_of = [weight](const Sighted& file) {
    return weight * static_cast<double>(file.size) * file.times;
  };
  double read_of_larger = 0;
  std::map<int, std::vector<const Sighted*>> by_size;
  const std::vector<Sighted> sample = candidates(read, counted);
  for (const Sighted& file : sample) {
    by_size[std::ilogb(file.size)].push_back(&file);
    read_of_larger += read_of(file);
  }
  Tally smaller(weight);
  Estimate highest;
  for (const auto& [power, files] : by_size) {
    for (const Sighted* file : files) {
      // One or two files that dwarf the others, as a checkpoint does, are no sample of many like them.
      if (file->times == 1 && files.size() < 3 && smaller.is_dwarfed_by(file->size)) continue;
      smaller.add(*file, file->times);
      read_of_larger -= read_of(*file);
    }
    const Estimate estimate = smaller.estimate(read, read_of_larger);
    highest = {std::max(highest.least, estimate.least), std::max(highest.most, estimate.most)};
  }
  return highest;
}

// A large file that has been mapped only once, such as an index, is no sample of many like it.
FileCensus::Estimate FileCensus::estimate_pieces() const {
  struct File {
    Bytes seen = 0;
    bool has_come_back = false;
  };
  std::map<FileId, File> files;
  Bytes seen = 0;
  for (const auto& [id, piece] : files_) {
    File& file = files[piece.id];
    file = {file.seen + piece.size, file.has_come_back || piece.times > 1};
    seen += piece.size;
  }
  return estimate(std::nullopt,
                  [&](const FileId& id) { return !files[id].has_come_back && files[id].seen > seen / 8; });
}

}  // namespace jobgauge::proc
