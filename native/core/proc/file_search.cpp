#include "core/proc/file_search.hpp"

#include <algorithm>
#include <utility>

#include "core/proc/io.hpp"
#include "core/proc/mapped_pieces.hpp"

namespace jobgauge::proc {

void OpenFileSearch::resume(int proc_root, const std::vector<pid_t>& pids) {
  counted_at_ = monotonic_now();
  looks_since_count_ = 0;
  count_ = 0;
  for (const pid_t pid : pids) count_ += traffic_of(proc_root, pid).from_cache;
}

void OpenFileSearch::for_each(int proc_root, pid_t pid, const Visit& visit) const {
  for_each_descriptor(proc_root, pid, [&](const OpenDescriptor& descriptor) {
    auto file = descriptor.describe(proc_root, pid);
    if (!file || file->is_in_tmpfs || !descriptor.is_for_reading()) return;
    file->descriptor = descriptor.number;
    visit(*file);
  });
}

// What was read in a long wait for a sighting was mostly from something else. So was that of one fast
// stretch, which may have run on from a program's start into its large input.
void OpenFileSearch::note(const Look& look) {
  if (++looks_since_count_ < 8 || !look.has_news) return;
  const double share = std::min(128.0 / looks_since_count_, 1.0);
  const Nanos began_at = counted_at_;
  const Bytes before = count_;
  resume(look.proc_root, look.pids);
  const auto time = static_cast<double>(counted_at_ - began_at);
  const double rate = static_cast<double>(std::max<Bytes>(count_ - before, 0)) / time;
  read_ += static_cast<Bytes>(share * time * std::min(rate, std::exchange(bytes_per_nanosecond_, rate)));
}

void MappedPieceSearch::for_each(int proc_root, pid_t pid, const Visit& visit) const {
  for_each_mapped_piece(proc_root, pid, visit);
}

void MappedPieceSearch::note(const Look& look) {
  for (const auto& [id, size] : look.before) {
    if (look.found.count(id) != 0) continue;
    gone_ = std::min(gone_ + size, kMuchGone);
    if (have_gone_.size() < kMostInUse) have_gone_.insert(id.first);
  }
  Bytes at_once = 0;
  for (const auto& [id, size] : look.found) at_once += have_gone_.count(id.first) != 0 ? size : 0;
  most_at_once_ = std::max<Bytes>(most_at_once_, at_once);
}

}  // namespace jobgauge::proc
