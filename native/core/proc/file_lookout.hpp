#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/os/clock.hpp"
#include "core/proc/file_census.hpp"

namespace jobgauge::proc {

// Looks at some processes' descriptors at random times, and notes each file that is newly open.
//
// The looks must be spread evenly over a pass. In bursts or at even pauses, they would fall into step with a
// steady reader, and find the same files in each pass or never. They take 2% of a core for their first 150 ms
// of CPU time, and 0.1% from then on. Many lookouts together take about 1%.
class FileLookout {
 public:
  struct News {
    std::vector<Sighting> opened;
    // What the processes have read from the cache while they were opening files.
    Bytes read = 0;
  };

  // Any thread may call these two. The second gives nothing until `least` files have been opened.
  void follow(std::vector<pid_t> pids);
  std::optional<News> take(size_t least);

  // Looks until there are no processes to follow, or until it is another lookout's turn. It runs on one
  // background thread at a time.
  void watch(int proc_root, const std::atomic<bool>& abandoned);
  // Whether few enough are watching for one more to start.
  static bool has_room() { return at_once_ < 16; }

 private:
  struct Count {
    Nanos at = 0;
    Bytes from_cache = 0;
  };

  std::vector<pid_t> pids();
  void look(int proc_root, const std::vector<pid_t>& pids);
  std::vector<pid_t> with_new_descendants(int proc_root, std::vector<pid_t> pids);
  Sighting sighting_of(int proc_root, pid_t pid, const FileInUse& file);
  static Count count_reads(int proc_root, const std::vector<pid_t>& pids);
  Bytes read_since_count(int proc_root, const std::vector<pid_t>& pids);

  static inline std::atomic<int> at_once_ = 0;

  std::mutex mutex_;
  std::vector<pid_t> pids_;
  News news_;

  // The rest is for the background thread alone. The first is by the wall clock.
  Nanos created_at_ = read_clock(CLOCK_REALTIME);
  Nanos cost_ = 0;
  unsigned looks_without_new_ = 0;
  std::set<FileId> open_;
  // The number of entries in each folder, by a hash of its path, and in them all.
  std::unordered_map<size_t, std::optional<std::int64_t>> folders_;
  std::int64_t entries_ = 0;
  // What counting them has cost, which is no reason to look less often.
  Nanos listing_cost_ = 0;
  Count count_;
  int looks_since_count_ = 0;
  double bytes_per_nanosecond_ = 0;
};

}  // namespace jobgauge::proc
