#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/os/abandonment.hpp"
#include "core/os/clock.hpp"
#include "core/proc/file_census.hpp"
#include "core/proc/file_search.hpp"
#include "core/proc/folder_sizes.hpp"
#include "core/proc/lookout_pace.hpp"

namespace jobgauge::proc {

// Looks at some processes at random times, and notes what a `FileSearch` finds that it did not find the time
// before.
//
// The looks must be spread evenly over a pass. In bursts or at even pauses, they would fall into step with a
// steady reader, and find the same files in each pass or never.
class FileLookout {
 public:
  explicit FileLookout(std::shared_ptr<FileSearch> search) : search_(std::move(search)) {}

  // Any thread may call these two. The second gives nothing until there are `least` sightings.
  void follow(std::vector<pid_t> pids);
  std::vector<Sighting> take(size_t least);

  // Looks until there are no processes to follow, or until it is another lookout's turn. It runs on one
  // background thread at a time.
  void watch(int proc_root, const Abandonment& abandoned);
  // Whether few enough are watching for one more to start.
  static bool has_room() { return at_once_ < 16; }

 private:
  std::vector<pid_t> pids();
  void look(int proc_root, const std::vector<pid_t>& pids);
  Sighting sighting_of(int proc_root, pid_t pid, const FileInUse& file);

  static inline std::atomic<int> at_once_ = 0;

  std::mutex mutex_;
  std::vector<pid_t> pids_;
  std::vector<Sighting> sightings_;

  // The rest is for the background thread alone.
  std::shared_ptr<FileSearch> search_;
  // This is by the wall clock.
  Nanos created_at_ = read_clock(CLOCK_REALTIME);
  LookoutPace pace_;
  FileSearch::InUse in_use_;
  FolderSizes folders_;
  // What counting their entries has cost, which is no reason to look less often.
  Nanos listing_cost_ = 0;
};

}  // namespace jobgauge::proc
