#include "core/proc/file_census.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/os/pages.hpp"

namespace jobgauge::proc {
namespace {

struct Tally {
  // The files that were seen once and twice.
  double once = 0;
  double twice = 0;
  // The bytes of all the files, of those seen once, and of those seen more than twice.
  double bytes = 0;
  double bytes_seen_once = 0;
  double bytes_seen_often = 0;
  // The cache that they all take, which is in whole pages.
  double cache = 0;

  // `expected_twice` is how many might as well have been seen twice.
  [[nodiscard]] double unseen(double expected_twice) const {
    return bytes_seen_once * std::max(once - 1, 0.0) / (2 * expected_twice);
  }

  [[nodiscard]] FileCensus::Estimate estimate(double read) const {
    const double fewest = unseen(twice + 2 * std::sqrt(twice) + 3);
    const double most = unseen(std::max(twice - 1.5 * std::sqrt(twice), 0.05));
    // Within a pass no file comes twice, so the unseen seem to have had one pass fewer than they have.
    const auto is_reread = [&](double others) {
      return read >= kManyPasses * bytes + (kManyPasses - 1) * others;
    };
    const auto cache_for = [&](double part) {
      return static_cast<Bytes>(std::clamp(read / kManyPasses, 0.0, part) * cache / bytes);
    };
    return {cache_for(is_reread(most) ? bytes + fewest : 0),
            cache_for(is_reread(fewest) ? bytes + most : bytes_seen_often)};
  }
};

}  // namespace

bool FileCensus::is_kept(const FileId& id) const {
  // Inodes come in regular steps, which multiplying by 2^64 over the golden ratio breaks up.
  return (id.second * 0x9e3779b97f4a7c15U >> 32U) % one_in_ == 0;
}

void FileCensus::sight(const FileId& id, Bytes size) {
  if (!is_kept(id)) return;
  Sighted& file = files_[id];
  file = {size, file.times + 1};
  if (files_.size() <= kMostFiles) return;
  one_in_ *= 2;
  for (auto each = files_.begin(); each != files_.end();)
    each = is_kept(each->first) ? std::next(each) : files_.erase(each);
}

// A few large files, such as an input or a library, must not hide many small ones. So the set is tried up to
// each power of two in size.
FileCensus::Estimate FileCensus::estimate(Bytes read,
                                          const std::function<bool(const FileId&)>& counted) const {
  const auto scaled = [this](Bytes size) { return static_cast<double>(size) * static_cast<double>(one_in_); };
  std::array<std::vector<Sighted>, 64> by_size;
  // A larger file is taken to have been read whole at each sighting.
  auto read_of_smaller = static_cast<double>(read);
  for (const auto& [id, file] : files_) {
    if (counted(id)) continue;
    by_size.at(std::ilogb(file.size)).push_back(file);
    read_of_smaller -= scaled(file.size) * file.times;
  }
  Tally smaller;
  Estimate highest;
  for (const std::vector<Sighted>& files : by_size) {
    for (const auto& [size, times] : files) {
      smaller.once += times == 1 ? 1 : 0;
      smaller.twice += times == 2 ? 1 : 0;
      smaller.bytes += scaled(size);
      smaller.bytes_seen_once += times == 1 ? scaled(size) : 0;
      smaller.bytes_seen_often += times > 2 ? scaled(size) : 0;
      smaller.cache += scaled((size - 1) / page_size() + 1) * static_cast<double>(page_size());
      read_of_smaller += scaled(size) * times;
    }
    if (files.empty()) continue;
    const Estimate estimate = smaller.estimate(read_of_smaller);
    highest = {std::max(highest.least, estimate.least), std::max(highest.most, estimate.most)};
  }
  return highest;
}

}  // namespace jobgauge::proc
