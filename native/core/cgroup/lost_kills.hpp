// /proc/vmstat
//
//   oom_kill 3
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/cgroup/group.hpp"
#include "core/os/clock.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::cgroup {

// v1 counts an OOM kill only in the victim's cgroup, and Slurm removes that 12 to 20 ms later. This finds a
// kill that was lost so in a gap between two readings.
//
// The host counts every kill, whoever's it is. One is put down to a cgroup only if that went at about the
// same time, in a gap, and either was nearly full before or has raised the target's watermark to its limit.
class LostKills {
 public:
  // Call this as each reading begins.
  void note_reading(Nanos now) { has_had_gap_ |= is_after_gap(std::exchange(read_at_, now), now); }

  // Call this once every cgroup's own count has been read. `known` is the sum of them all so far.
  void settle(Nanos now, const Group& root, std::int64_t known) {
    has_had_gap_ = false;
    if (now - counted_at_ < kSecond && known == known_) return;
    counted_at_ = now;
    on_host_ = count_on_host();
    known_ = known;
    watermark_ = watermark_of(root);
  }

  // Whether there was a kill in `removed`, beyond those that are `known`.
  [[nodiscard]] bool had_one(const Group& removed, const Group& root, std::int64_t known) const {
    if (!on_host_ || !(has_had_gap_ || is_after_gap(read_at_, monotonic_now()))) return false;
    const Bytes limit = removed.closest_limit.bytes;
    const bool may_have_filled =
        removed.resident() > limit / 10 * 9 || watermark_of(root) > std::max(watermark_, limit - kMiB);
    return may_have_filled && count_on_host() > *on_host_ + known - known_;
  }

 private:
  static bool is_after_gap(Nanos before, Nanos now) { return now - before > 10 * kMillisecond; }

  static Bytes watermark_of(const Group& root) {
    return CounterFile(root.folder(), file_names(Version::kV1).watermark).read_number().value_or(0);
  }

  static std::optional<std::int64_t> count_on_host() {
    const auto parse = [](std::string_view text) { return find_field(text, "oom_kill"); };
    return CounterFile(proc::root_at("/proc"), "vmstat").read(parse);
  }

  Nanos read_at_ = 0;
  bool has_had_gap_ = false;
  // The host's kills, the target's, and its watermark, at one time.
  Nanos counted_at_ = 0;
  std::optional<std::int64_t> on_host_;
  std::int64_t known_ = 0;
  Bytes watermark_ = 0;
};

}  // namespace jobgauge::cgroup
