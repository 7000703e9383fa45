#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/os/clock.hpp"
#include "core/proc/file_census.hpp"

namespace jobgauge::proc {

enum class Sought { kOpenFiles, kMappedPieces };

// Looks at some processes at random times, and notes each file that is newly open, or each piece that is
// newly mapped.
//
// The looks must be spread evenly over a pass. In bursts or at even pauses, they would fall into step with a
// steady reader, and find the same files in each pass or never. They take 0.1% of a core, but 2% for 150 ms
// of CPU time: from the start, or from when much has been unmapped. Many lookouts together take about 1%.
class FileLookout {
 public:
  struct News {
    std::vector<Sighting> opened;
    // What the processes have read from the cache while they were opening files.
    Bytes read = 0;
  };

  explicit FileLookout(Sought sought) : sought_(sought) {}

  // Any thread may call these three. The second gives nothing until `least` files have been opened.
  void follow(std::vector<pid_t> pids);
  std::optional<News> take(size_t least);
  // The most that one look has found in use, of the files that come and go.
  [[nodiscard]] Bytes most_at_once() const { return most_at_once_; }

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
  void note_gone(const std::map<PieceId, Bytes>& before);
  Sighting sighting_of(int proc_root, pid_t pid, const FileInUse& file);
  static Count count_reads(int proc_root, const std::vector<pid_t>& pids);
  Bytes read_since_count(int proc_root, const std::vector<pid_t>& pids);

  static inline std::atomic<int> at_once_ = 0;

  const Sought sought_;
  std::mutex mutex_;
  std::vector<pid_t> pids_;
  News news_;
  std::atomic<Bytes> most_at_once_ = 0;

  // The rest is for the background thread alone. The first is by the wall clock.
  Nanos created_at_ = read_clock(CLOCK_REALTIME);
  Nanos cost_ = 0;
  std::vector<pid_t> descendants_;
  unsigned looks_without_new_ = 0;
  std::map<PieceId, Bytes> in_use_;
  // The files of which something has gone between two looks, and how much that was, up to a bound.
  std::set<FileId> have_gone_;
  Bytes gone_ = 0;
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
