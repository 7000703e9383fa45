#pragma once

#include <functional>
#include <set>
#include <vector>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/file_census.hpp"

namespace jobgauge::proc {

// Finds a set of files that some processes go over again and again, each of them open only for a moment, as
// the samples of a training run are.
//
// While the processes read from the cache, a background thread looks at their descriptors every 4 ms, in
// spells of up to 0.4 s, and a `FileCensus` is taken of the files that it finds. Beyond a first 150 ms, that
// takes 0.1% of a core at most. One spell runs at a time, however many targets there are.
class PassingFiles {
 public:
  // `pids` are the target's processes, or none while they read little.
  void follow(std::vector<pid_t> pids) { pids_ = std::move(pids); }
  // Starts a spell, or takes in the result of one. Returns whether there was a result.
  bool update(Nanos now, int proc_root);

  // Makes the estimate again, without the files that are `counted` elsewhere.
  void estimate(const std::function<bool(const FileId&)>& counted);
  // The most that such a set can take. This falls as sightings add up, so only its latest value counts.
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  struct Plan {
    std::vector<pid_t> pids;
    std::set<FileId> open;
    Nanos length;
    Nanos created_at;
  };

  struct Spell {
    std::vector<FileInUse> opened;
    std::set<FileId> left_open;
    // How fast the processes read from the cache, if they opened any file.
    double bytes_per_nanosecond = 0;
    Bytes host_cache = 0;
  };

  static Spell watch(int proc_root, const Plan& plan, const std::atomic<bool>& abandoned);

  PacedTask<Background<Spell>> spell_{1000, 150 * kMillisecond};
  // The first spells are short, for the sake of a short job.
  Nanos spell_length_ = 25 * kMillisecond;
  std::vector<pid_t> pids_;
  // This is by the wall clock.
  Nanos created_at_ = read_clock(CLOCK_REALTIME);
  std::set<FileId> left_open_;
  FileCensus census_;
  // What has been read from the census's files, up to when, and how fast at the latest sighting.
  Bytes read_ = 0;
  Nanos read_until_ = 0;
  double bytes_per_nanosecond_ = 0;
  Bytes host_cache_ = 0;
  // The most that has been sure at any time, which a later pass over other files must not undo.
  Bytes sure_ = 0;
  Bytes bytes_ = 0;
};

}  // namespace jobgauge::proc
