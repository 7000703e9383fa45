#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/cgroup/limit.hpp"
#include "core/cgroup/memory_stat.hpp"
#include "core/oom_snapshot.hpp"

namespace jobgauge::cgroup {

class Group;

// The hard limit with the least headroom among a cgroup's own and its ancestors'. An OOM kill in the cgroup
// is put down to it.
struct ClosestLimit {
  Bytes headroom = kUnlimited;
  Bytes bytes = kUnlimited;
  // The owner is null for a limit above the target. Its cgroup is then `levels_up` from the target, or is
  // hidden by a container if that is 0.
  const Group* owner = nullptr;
  int levels_up = 0;
};

// The memory files of one cgroup, held open, and what they last said.
// A `read_` method that returns false has found the cgroup removed.
class Group {
 public:
  using Children = std::vector<std::unique_ptr<Group>>;

  // Returns null, with errno set, unless the folder is a cgroup with the memory controller.
  static std::unique_ptr<Group> open(int parent_folder, const char* name, Version version);

  Group(Descriptor folder, std::string name, Version version, bool is_root);

  bool read_usage();
  bool read_stat();
  // Returns how many kills are new.
  std::int64_t read_oom_kills();

  // Reads usage without changing what the group remembers.
  [[nodiscard]] std::optional<Bytes> peek_usage() const { return usage_file_.read_number(); }

  // Whether the number of subfolders differs from what the last call saw. It costs one fstat.
  bool subfolders_changed();

  // How far usage has fallen since memory.stat was read. A rise is negative.
  [[nodiscard]] Bytes usage_fall() const { return usage_at_stat_ - usage_; }
  // Whether usage has fallen by more than `bytes` from the highest that has been read since then.
  [[nodiscard]] bool has_fallen_by(Bytes bytes) const { return top_since_stat_ - usage_ > bytes; }
  // A group is active from when its usage moves until memory.stat has been read twice at the same usage.
  // One read is not enough, because pages are charged before they show there.
  [[nodiscard]] bool is_active() const { return usage_ != usage_at_stat_ || is_settling_; }
  // Whether usage is still moving, but has not yet moved by 1% of what memory.stat last said.
  [[nodiscard]] bool is_moving_slightly() const {
    return is_moving_ && std::abs(usage_fall()) < (stat_.resident - stat_.lazy) / 100;
  }
  // Whether usage is still moving, and needed memory was last seen to move together with it.
  [[nodiscard]] bool is_following_usage() const { return is_moving_ && moved_with_usage_; }

  // Whether `read_usage` has found the cgroup removed.
  [[nodiscard]] bool is_removed() const { return is_removed_; }
  [[nodiscard]] int folder() const { return folder_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Bytes usage() const { return usage_; }
  // The needed memory that is in RAM. While it follows usage, it is extrapolated from the last memory.stat.
  [[nodiscard]] Bytes resident() const {
    return std::max<Bytes>(stat_.resident - (is_following_usage() ? usage_fall() : 0), 0);
  }
  // How far usage has risen while memory.stat has said the same, unless the rise is likely to be file cache.
  [[nodiscard]] Bytes unreported() const { return unreported_; }
  [[nodiscard]] Bytes swapped() const { return stat_.swapped; }
  [[nodiscard]] const MemoryStat& stat() const { return stat_; }
  [[nodiscard]] std::optional<std::int64_t> oom_kills() const { return oom_kills_; }
  [[nodiscard]] MemoryKinds kinds() const;
  // The kinds of memory at their highest since the OOM count was last found unchanged. After a kill, that is
  // what the group held before the victim's memory was freed.
  [[nodiscard]] const MemoryKinds& kinds_at_peak() const { return kinds_at_peak_; }
  // The kind that rose most in the last notable step to that peak.
  [[nodiscard]] MemoryKind rising_kind() const { return rising_kind_; }

  Limit limit;
  Group* parent = nullptr;
  Children children;
  ClosestLimit closest_limit;

 private:
  void note_unreported(const MemoryStat& latest);
  void raise_peak(const MemoryKinds& latest);

  Version version_;
  Descriptor folder_;
  std::string name_;
  MemoryStatParser parser_;
  ControlFile usage_file_;
  ControlFile stat_file_;
  ControlFile swap_file_;
  ControlFile oom_file_;

  bool is_removed_ = false;
  Bytes usage_ = 0;
  Bytes usage_at_stat_ = -1;
  Bytes top_since_stat_ = 0;
  // True if the last two reads of usage differed.
  bool is_moving_ = false;
  // True if usage differed between the last two reads of memory.stat.
  bool is_settling_ = false;
  // True if needed memory moved about as far as usage did between those two reads.
  bool moved_with_usage_ = false;
  // True if it was mostly the cache that moved when memory.stat last changed, and by much.
  bool is_streaming_ = false;
  Bytes usage_at_change_ = 0;
  Bytes unreported_ = 0;
  MemoryStat stat_;
  MemoryKinds kinds_at_peak_;
  MemoryKind rising_kind_ = &MemoryKinds::heap;
  std::optional<std::int64_t> oom_kills_;
  // A folder has one link for each subfolder.
  nlink_t links_ = 0;
};

}  // namespace jobgauge::cgroup
