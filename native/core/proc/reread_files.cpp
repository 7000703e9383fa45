#include "core/proc/reread_files.hpp"

#include <algorithm>
#include <utility>

namespace jobgauge::proc {

void RereadFiles::note(Nanos now, int proc_root, const Look& look) {
  const auto& [pids, traffic, system_time, faults, may_be_mapping] = look;
  most_faults_ = std::max(most_faults_, faults);
  const Traffic gain = traffic.since(std::exchange(at_look_, traffic));
  const Nanos interval = std::max(now - std::exchange(looked_at_, now), kSecond);
  // What is read ahead from the disk hides as much of what is read from the cache.
  const Bytes read = gain.from_cache_at_most + gain.from_disk;
  // A job that loads a file in a moment may do so again, and must be watched by then.
  const Nanos earned = std::min<Bytes>(read / (8 * kMiB), 60) * kSecond;
  watched_until_ = std::max(watched_until_, now + earned);
  if (may_be_mapping) watched_until_ = std::max(watched_until_, now + 2 * interval);
  const bool is_reading = read >= interval / kSecond * kMiB;
  passing_.follow(is_reading || now < watched_until_ ? pids : std::vector<pid_t>());
  has_just_begun_ = gain.touched() >= std::max(in_all_.touched() / 4, 8 * kMiB);
  in_all_ += gain;
  if (bytes() + estimated_bytes() == 0) read_once_ += gain.from_cache + gain.from_disk;
  const Traffic unscanned = in_all_.since(by_scan_);
  const bool has_moved_much = unscanned.touched() + unscanned.dirtied >= 8 * kMiB;
  // Asynchronous reads show only as time in the kernel. The sum falls when a process ends.
  system_time_at_scan_ = std::min(system_time_at_scan_, system_time);
  const bool has_kernel_worked =
      system_time >= system_time_at_scan_ + system_time_at_scan_ / 4 + 50 * kMillisecond;
  if (!(has_moved_much || has_kernel_worked || bytes() > 0) || !scan_.may_start(now)) return;
  system_time_at_scan_ = system_time;
  by_scan_ = in_all_;
  scan_.start(now, "jobgauge-files", proc_root, [pids = pids](int root, const Abandonment& abandoned) {
    return OpenFileScan::of(root, pids, abandoned);
  });
}

bool RereadFiles::update(Nanos now, int proc_root) {
  auto scan = scan_.take(now);
  if (scan) held_.take_in(std::move(*scan), by_scan_);
  if (!passing_.update(now, proc_root) && !scan) return false;
  // The search's count is a part of all the reads, and can be ahead of the looks' count of them.
  const Bytes searched = search_->read();
  const Bytes likely = std::min(searched, std::max(searched, in_all_.from_cache) - held_.read_of_tmpfs());
  const Bytes unexplained = in_all_.from_cache - held_.read_of_known() - held_.read_of_tmpfs();
  const auto estimate_with = [&](Bytes mapped) {
    const FileCensus::Read read{likely, in_all_.from_cache_at_most + in_all_.from_disk + mapped, unexplained};
    return passing_.census().estimate(read, [this](const FileId& id) { return held_.knows(id); });
  };
  const FileCensus::Estimate by_calls = estimate_with(0);
  passing_.revise(by_calls, held_.known_bytes());
  maybe_mapped_ = passing_.within_cache(estimate_with(most_mapped_in()).most - by_calls.most);
  return true;
}

}  // namespace jobgauge::proc
