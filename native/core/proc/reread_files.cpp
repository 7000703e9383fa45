#include "core/proc/reread_files.hpp"

#include <algorithm>
#include <utility>

namespace jobgauge::proc {

void RereadFiles::note(Nanos now, int proc_root, const std::vector<pid_t>& pids, const Traffic& traffic) {
  const Traffic gain = traffic.since(std::exchange(at_look_, traffic));
  const Nanos interval = std::max(now - std::exchange(looked_at_, now), kSecond);
  passing_.follow(gain.from_cache_at_most >= interval / kSecond * kMiB ? pids : std::vector<pid_t>());
  in_all_ += gain;
  const Traffic unscanned = in_all_.since(by_scan_);
  const bool has_moved_much = unscanned.touched() + unscanned.dirtied >= 8 * kMiB;
  if ((!has_moved_much && bytes() == 0) || !scan_.may_start(now)) return;
  by_scan_ = in_all_;
  scan_.start(now, "jobgauge-files", proc_root, [pids](int root, const std::atomic<bool>& abandoned) {
    return OpenFileScan::of(root, pids, abandoned);
  });
}

bool RereadFiles::update(Nanos now, int proc_root) {
  const auto scan = scan_.take(now);
  if (scan) large_.take_in(*scan, by_scan_);
  if (!passing_.update(now, proc_root) && !scan) return false;
  const FileCensus::Read read{search_->read(), in_all_.from_cache_at_most};
  passing_.revise(passing_.census().estimate(read, [this](const FileId& id) { return large_.counts(id); }),
                  bytes());
  return true;
}

}  // namespace jobgauge::proc
