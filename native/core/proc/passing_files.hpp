#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/file_census.hpp"
#include "core/proc/file_lookout.hpp"
#include "core/proc/meminfo.hpp"

namespace jobgauge::proc {

// Finds a set of files that some processes go over again and again, each of them open or mapped only for a
// moment, as the samples of a training run are. It takes a `FileCensus` of what a `FileLookout` sees.
class PassingFiles {
 public:
  explicit PassingFiles(std::shared_ptr<FileSearch> search)
      : lookout_(std::make_shared<FileLookout>(std::move(search))) {}

  // `pids` are the target's processes, or none while there is nothing to find.
  void follow(std::vector<pid_t> pids) {
    is_reading_ = !pids.empty();
    lookout_->follow(std::move(pids));
  }

  // Keeps the lookout going, and takes in what it has seen. Returns whether there was any.
  bool update(Nanos now, int proc_root) {
    turn_.take(now);
    if (is_reading_ && turn_.may_start(now) && FileLookout::has_room()) {
      turn_.start(now, "jobgauge-census", proc_root, [lookout = lookout_](int root, const auto& abandoned) {
        lookout->watch(root, abandoned);
        return true;
      });
    }
    // A few more sightings are not worth a new estimate.
    const std::vector<Sighting> news = lookout_->take(sightings_ / 32 + 1);
    if (news.empty()) return false;
    for (const Sighting& sighting : news) {
      census_.add(sighting);
      sighted_bytes_ = std::min(sighted_bytes_ + sighting.size, Bytes{1} << 56);
    }
    sightings_ += news.size();
    host_cache_ = read_meminfo(proc_root, "Cached").value_or(0);
    return true;
  }

  [[nodiscard]] const FileCensus& census() const { return census_; }
  // Takes a new estimate from the census, and adds the `counted_bytes` of the files that were left out of it.
  void revise(const FileCensus::Estimate& estimate, Bytes counted_bytes = 0) {
    const auto in_all = [&](Bytes bytes) { return bytes > 0 ? within_cache(bytes) + counted_bytes : 0; };
    sure_ = std::max(sure_, in_all(estimate.least));
    bytes_ = std::max(sure_, in_all(estimate.most));
  }

  // What is read from the cache again must have room in it.
  [[nodiscard]] Bytes within_cache(Bytes bytes) const { return std::clamp<Bytes>(bytes, 0, host_cache_); }

  // The most that such a set can take. This falls as sightings add up, so only its latest value counts.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] Bytes sighted_bytes() const { return sighted_bytes_; }

 private:
  std::shared_ptr<FileLookout> lookout_;
  PacedTask<Background<bool>> turn_{0};
  bool is_reading_ = false;
  FileCensus census_;
  size_t sightings_ = 0;
  Bytes sighted_bytes_ = 0;
  Bytes host_cache_ = 0;
  // The most that has been sure at any time, which a later pass over other files must not undo.
  Bytes sure_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::proc
