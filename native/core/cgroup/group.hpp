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

// The limit with the least headroom among a cgroup's own and its ancestors'.
struct ClosestLimit {
  Bytes headroom = kUnlimited;
  Bytes bytes = kUnlimited;
  // Null for a limit above the target. That one is `levels_up` from it, or out of sight if that is 0.
  const Group* owner = nullptr;
  int levels_up = 0;
};

// The memory files of one cgroup, held open, and what they last said.
// A `read_` method that returns false has found the cgroup removed.
class Group {
 public:
  using Children = std::vector<std::unique_ptr<Group>>;

  // Null, with errno set, unless the folder is a cgroup with the memory controller.
  static std::unique_ptr<Group> open(int parent_folder, const char* name, Version version);

  Group(Descriptor folder, std::string name, Version version, bool is_root);

  bool read_usage();
  bool read_stat();
  // Returns how many kills are new.
  std::int64_t read_oom_kills();

  // Reads it without taking note.
  [[nodiscard]] std::optional<Bytes> peek_usage() const { return usage_file_.read_number(); }

  // Whether the number of subfolders differs from what the last call saw. One fstat.
  bool subfolders_changed();

  // Whether usage has changed since memory.stat was read.
  [[nodiscard]] bool moved() const { return usage_ != usage_at_stat_; }
  // Pages are charged before they show in memory.stat, so it needs one more read after usage has stopped.
  [[nodiscard]] bool active() const { return moved() || settling_; }
  [[nodiscard]] Bytes fall() const { return usage_at_stat_ - usage_; }
  // Usage is still on its way, and needed memory cannot yet be 1% from what memory.stat last said.
  [[nodiscard]] bool drifting() const { return moving_ && std::abs(fall()) < stat_.resident / 100; }
  // Usage is still on its way, and was last seen to move together with needed memory.
  [[nodiscard]] bool is_following() const { return moving_ && follows_usage_; }

  [[nodiscard]] int folder() const { return folder_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Bytes usage() const { return usage_; }
  // While it is following, usage carries the figure on.
  [[nodiscard]] Bytes resident() const {
    return std::max<Bytes>(stat_.resident - (is_following() ? fall() : 0), 0);
  }
  [[nodiscard]] Bytes swapped() const { return stat_.swapped; }
  [[nodiscard]] const MemoryStat& stat() const { return stat_; }
  [[nodiscard]] std::optional<std::int64_t> oom_kills() const { return oom_kills_; }
  [[nodiscard]] MemoryKinds kinds() const;
  // At their highest since the OOM count was last found unchanged, and so before a kill freed them.
  [[nodiscard]] const MemoryKinds& kinds_at_peak() const { return kinds_at_peak_; }

  Limit limit;
  const Group* parent = nullptr;
  Children children;
  ClosestLimit closest;

 private:
  Version version_;
  Descriptor folder_;
  std::string name_;
  MemoryStatParser parser_;
  ControlFile usage_file_;
  ControlFile stat_file_;
  ControlFile swap_file_;
  ControlFile oom_file_;

  Bytes usage_ = 0;
  Bytes usage_at_stat_ = -1;
  bool moving_ = false;
  bool settling_ = false;
  bool follows_usage_ = false;
  MemoryStat stat_;
  MemoryKinds kinds_at_peak_;
  std::optional<std::int64_t> oom_kills_;
  nlink_t links_ = 0;
};

}  // namespace jobgauge::cgroup
