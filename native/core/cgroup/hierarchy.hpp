#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/cgroup/group.hpp"
#include "core/cgroup/limit_hits.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::cgroup {

// The memory of a cgroup and everything beneath it.
//
// A parent's memory.stat can stick for 2 s when it is polled, while a leaf's is always right. So needed
// memory is the sum of the leaves, read on each tick, plus a remainder: what the parents hold themselves,
// or kept from removed children. Working out the remainder means reading every level, deepest first.
// That is a refresh, and happens every 50 ms while memory moves, and whenever usage shows that the remainder
// has moved.
class Hierarchy {
 public:
  // Beyond this, cgroups are not followed, and count only towards the remainder.
  static constexpr size_t kMaxGroups = 512;

  // Throws std::system_error unless `folder` is a cgroup with the memory controller.
  Hierarchy(const std::string& folder, Version version);

  // Returns false once the cgroup has been removed.
  bool read(Nanos now, Depth depth);

  // Reads one file, or at a limit two, and changes no figure.
  bool is_at_rest();

  [[nodiscard]] const Group& root() const { return *root_; }
  [[nodiscard]] int folder() const { return root_->folder(); }
  [[nodiscard]] Nanos refreshed_at() const { return refreshed_at_; }
  [[nodiscard]] Bytes needed() const { return needed_; }
  [[nodiscard]] const MemoryParts& parts() const { return parts_; }
  [[nodiscard]] Bytes usage() const { return root_->usage(); }
  [[nodiscard]] Bytes limit() const { return limit_; }
  // The usage at which some cgroup, above or below, would start to reclaim.
  [[nodiscard]] Bytes reclaims_at() const { return reclaims_at_; }
  [[nodiscard]] const OomSnapshot& snapshot_at_kill() const { return snapshot_at_kill_; }
  [[nodiscard]] OomSnapshot snapshot_now() const;
  [[nodiscard]] std::int64_t major_faults() const { return root_->stat().major_faults; }
  [[nodiscard]] std::optional<std::int64_t> oom_kills() const;
  [[nodiscard]] bool truncated() const { return truncated_; }

 private:
  struct Ancestor {
    Limit limit;
    ControlFile usage;
  };
  struct Sum {
    Bytes usage = 0;
    Bytes resident = 0;
    Bytes heap = 0;
    Bytes shared = 0;
    Bytes cache = 0;
    Bytes swapped = 0;
    bool is_active = false;
  };

  void open_ancestors();
  bool tick(Nanos now);
  [[nodiscard]] bool may_coast(Nanos now) const;
  [[nodiscard]] Bytes sum_needed() const;
  void add_up(const Sum& leaves);
  bool read_leaves_usage();
  [[nodiscard]] bool may_have_changed(const Group& group) const;
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] bool may_displace_cache(const Group& group) const;
  bool refresh(Nanos now);
  void update_remainder(const Sum& before);
  void rescan(Group& group, bool thorough);
  void find_closest_limits(bool reread_ancestors);
  void find_closest_below(Group& group, ClosestLimit closest);
  bool note_oom_kills(Group& group);
  [[nodiscard]] Sum sum_leaves() const;
  [[nodiscard]] MemoryKinds remainder_kinds() const;

  // What `is_at_rest` needs comes first, because for it each cache miss counts.
  enum class Rest { kNone, kFree, kAtLimit };
  Rest rest_ = Rest::kNone;
  Bytes usage_at_rest_ = 0;
  std::unique_ptr<Group> root_;
  // Whose limit `reclaims_at_` comes from, or null for one above the target.
  const Group* tightest_ = nullptr;
  std::optional<LimitHits> limit_hits_;

  Version version_;
  bool truncated_ = false;
  std::vector<Ancestor> ancestors_;
  std::vector<Group*> leaves_;
  // Children come before their parents.
  std::vector<Group*> parents_;
  size_t group_count_ = 1;

  Nanos refreshed_at_ = 0;
  // Ever since then.
  bool has_rested_ = false;
  Nanos thorough_at_ = 0;
  Nanos looked_for_children_at_ = 0;
  // The latest reading that did not coast.
  Nanos checked_at_ = 0;
  Bytes needed_ = 0;
  // Since the latest mark or thorough refresh.
  Bytes highest_ = 0;
  MemoryParts parts_;
  Bytes remainder_needed_ = 0;
  Bytes remainder_shared_ = 0;
  Bytes remainder_cache_ = 0;
  Bytes remainder_usage_ = 0;
  bool remainder_suspect_ = false;

  // Whether a leaf has reported a kill since the last refresh.
  bool leaf_had_kill_ = false;
  Bytes limit_ = kUnlimited;
  Bytes reclaims_at_ = kUnlimited;
  std::int64_t local_oom_kills_ = 0;
  OomSnapshot snapshot_at_kill_;
};

}  // namespace jobgauge::cgroup
