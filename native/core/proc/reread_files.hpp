#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

#include "core/os/background.hpp"
#include "core/os/paced_task.hpp"
#include "core/proc/held_files.hpp"
#include "core/proc/passing_files.hpp"

namespace jobgauge::proc {

// Finds the files that some processes come back to again and again with calls such as read, whoever is billed
// for the cache. While they move much data it has their descriptors scanned for `HeldFiles`. Files that are
// open too briefly for the scans are left to `PassingFiles`.
class RereadFiles {
 public:
  // What a look at the processes has found. The time and the faults are only of those that are still there.
  struct Look {
    std::vector<pid_t> pids;
    Traffic traffic;
    Nanos system_time = 0;
    std::int64_t faults = 0;
    // Whether they may be mapping files for a moment at a time.
    bool may_be_mapping = false;
  };

  void note(Nanos now, int proc_root, const Look& look);
  // Takes in what has been found in the background. Returns whether there was any.
  bool update(Nanos now, int proc_root);

  // How much of the files that are held open the processes come back to.
  [[nodiscard]] Bytes bytes() const { return held_.bytes(); }
  // The same with `PassingFiles` or with what is in doubt, or 0 if there is neither.
  [[nodiscard]] Bytes estimated_bytes() const { return std::max(passing_.bytes(), held_.with_doubts()); }
  // What has been read of files while none was known to be read again.
  [[nodiscard]] Bytes read_once() const { return read_once_; }
  [[nodiscard]] Bytes dirtied() const { return in_all_.dirtied; }
  [[nodiscard]] Bytes read_asynchronously() const { return held_.read_asynchronously(); }
  // What the passing files take beyond that, if they are mapped each time that they are opened.
  [[nodiscard]] Bytes maybe_mapped() const { return maybe_mapped_; }
  [[nodiscard]] Bytes touched() const {
    return in_all_.touched() + (maybe_mapped_ > 0 ? most_mapped_in() : 0);
  }
  // Whether the latest look found much of all the reading that there has been.
  [[nodiscard]] bool has_just_begun() const { return has_just_begun_; }

 private:
  // A fault maps the pages around the one that is wanted.
  [[nodiscard]] Bytes most_mapped_in() const { return most_faults_ * 64 * kKiB; }

  PacedTask<Background<OpenFileScan>> scan_{200, 20 * kMillisecond};
  HeldFiles held_;
  std::shared_ptr<OpenFileSearch> search_ = std::make_shared<OpenFileSearch>();
  PassingFiles passing_{search_};
  Nanos looked_at_ = 0;
  Nanos system_time_at_scan_ = 0;
  std::int64_t most_faults_ = 0;
  Bytes maybe_mapped_ = 0;
  Bytes read_once_ = 0;
  Nanos watched_until_ = 0;
  bool has_just_begun_ = false;
  Traffic at_look_;
  // This is the sum of all gains, which never falls. Then comes its value when the latest scan began.
  Traffic in_all_;
  Traffic by_scan_;
};

}  // namespace jobgauge::proc
