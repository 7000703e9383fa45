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

class Tally {
 public:
  // Each file that is added stands for `weight` like it.
  explicit Tally(double weight) : weight_(weight) {}

  void add(const Sighting& file, int times) {
    all_.add(file.size, times, weight_);
    // Neighbouring pieces come and go together where the cache has large pages, and are then one repeat.
    if (times > 1 && repeats_.size() < kEnoughRepeats) repeats_.emplace(file.id, file.piece / 32);
    Folder& folder = folders_[file.folder];
    folder.files.add(file.size, times, weight_);
    folder.entries = file.entries;
    folder.whole_bytes += static_cast<double>(file.whole_size);
    folder.has_many |= std::exchange(folder.latest, file.id).value_or(file.id) != file.id;
  }

  [[nodiscard]] bool is_dwarfed_by(Bytes size) const {
    return weight_ * static_cast<double>(size) * all_.count > 16 * all_.bytes;
  }

  [[nodiscard]] FileCensus::Estimate estimate(std::optional<double> counted_reads) const {
    if (all_.count == 0) return {};
    const bool is_set = all_.bytes_seen_once <= 0.9 * all_.bytes && repeats_.size() == kEnoughRepeats;
    const double read = counted_reads.value_or(
        kManyPasses * (is_set ? FileCensus::kMostForEachSeen * all_.bytes : all_.bytes_seen_often));
    const double spread = 2 * std::sqrt(all_.twice);
    // Within a pass no file comes twice, so a set of few passes seems larger than it is.
    const double least = size_if((all_.twice + spread + 3) * kManyPasses / (kManyPasses - 1));
    const double most = size_if(std::max(all_.twice - spread, 0.2) / kForUnevenOdds);
    const bool is_sure = all_.count - all_.once >= 4 && read >= kManyPasses * most;
    const auto cache_for = [&](double bytes) {
      return static_cast<Bytes>(std::clamp(read / kManyPasses, 0.0, bytes) * all_.cache / all_.bytes);
    };
    return {cache_for(is_sure ? least : 0),
            cache_for(read >= kManyPasses * least ? most : all_.bytes_seen_often)};
  }

 private:
  struct Folder {
    Files files;
    std::optional<std::int64_t> entries;
    // The sum of each sighting's whole file, and whether those are more than one.
    double whole_bytes = 0;
    std::optional<FileId> latest;
    bool has_many = false;
  };

  // Gives the bytes of the whole set, if as many as `twice` might as well have been seen twice.
  [[nodiscard]] double size_if(double twice) const {
    const double unseen_for_each = std::max(all_.once - 1, 0.0) / (2 * twice);
    double unseen_at_most = 0;
    for (const auto& [number, folder] : folders_) {
      const Files& files = folder.files;
      const auto entries = folder.has_many ? folder.entries : 1;
      const double in_folder = static_cast<double>(entries.value_or(0)) * folder.whole_bytes / files.count;
      // A sighting that is alone in its folder stands for unseen folders too.
      const bool is_bounded = entries && files.count > 1;
      unseen_at_most += is_bounded ? in_folder - files.bytes : files.bytes_seen_once * unseen_for_each;
    }
    return all_.bytes + std::clamp(unseen_at_most, 0.0, all_.bytes_seen_once * unseen_for_each);
  }

  double weight_;
  Files all_;
  std::set<PieceId> repeats_;
  std::map<size_t, Folder> folders_;
};

}  // namespace

bool FileCensus::is_kept(const PieceId& id) const {
  // Inodes come in regular steps, which multiplying by 2^64 over the golden ratio breaks up.
  return ((id.first.second + id.second * 1021) * 0x9e3779b97f4a7c15U >> 32U) % one_in_ == 0;
}

void FileCensus::add(const Sighting& sighting) {
  const PieceId id{sighting.id, sighting.piece};
  if (!is_kept(id)) return;
  Sighted& file = files_[id];
  file = {sighting, file.times + 1};
  if (files_.size() <= kMostFiles) return;
  one_in_ *= 2;
  for (auto each = files_.begin(); each != files_.end();)
    each = is_kept(each->first) ? std::next(each) : files_.erase(each);
}

// A few large files, such as an input or a library, must not hide many small ones. So the set is tried up to
// each power of two in size.
FileCensus::Estimate FileCensus::estimate(std::optional<Bytes> read,
                                          const std::function<bool(const FileId&)>& counted) const {
  const auto weight = static_cast<double>(one_in_);
  // A larger file is taken to have been read whole at each sighting.
  const auto read_of = [weight](const Sighted& file) {
    return weight * static_cast<double>(file.size) * file.times;
  };
  auto read_of_smaller = static_cast<double>(read.value_or(0));
  std::map<int, std::vector<const Sighted*>> by_size;
  for (const auto& [id, file] : files_) {
    if (counted(file.id)) continue;
    by_size[std::ilogb(file.size)].push_back(&file);
    read_of_smaller -= read_of(file);
  }
  Tally smaller(weight);
  Estimate highest;
  for (const auto& [power, files] : by_size) {
    for (const Sighted* file : files) {
      // One or two files that dwarf the others, as a checkpoint does, are no sample of many like them.
      if (file->times == 1 && files.size() < 3 && smaller.is_dwarfed_by(file->size)) continue;
      smaller.add(*file, file->times);
      read_of_smaller += read_of(*file);
    }
    const Estimate estimate = smaller.estimate(read ? std::optional(read_of_smaller) : std::nullopt);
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
