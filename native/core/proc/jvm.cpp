#include "core/proc/jvm.hpp"

#include <algorithm>
#include <cstdlib>

namespace jobgauge::proc {

bool Jvm::look(Nanos now, int proc_root, pid_t pid, const std::string& counters, Bytes size) {
  if (counters.empty()) return true;
  if (const auto bytes = reading_.take(read_at_)) take_in(*bytes);
  if (reading_.may_start(now) && (!is_known_ || std::abs(size - size_at_reading_) >= 4 * kMiB)) {
    read_at_ = now;
    size_at_reading_ = size;
    reading_.start(now, "jobgauge-jvm", proc_root, [pid, counters](int root, const Abandonment& /*unused*/) {
      return read_jvm_counters(root, pid, counters);
    });
  }
  return is_known_;
}

void Jvm::take_in(const std::string& bytes) {
  const auto counters = parse_jvm_counters(bytes);
  is_known_ |= counters || bytes.empty();
  if (!counters) return;
  sizes_ = last_jvm_sizes(counters->options);
  most_in_use_ = std::max(most_in_use_, counters->heap_in_use);
  // A collector that copies touches about a quarter more than is in use. Where one does not, the request's
  // margin has room for the error.
  outside_heap_ = std::max(outside_heap_, size_at_reading_ - most_in_use_ - most_in_use_ / 4);
}

}  // namespace jobgauge::proc
