#include "core/proc/jvm.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/proc/mappings.hpp"

namespace jobgauge::proc {

bool Jvm::look(Nanos now, int proc_root, pid_t pid, const std::string& counters, Bytes size) {
  // Any JVM has this much outside its heap.
  if (counters.empty() && size < 64 * kMiB) return true;
  if (const auto reading = reading_.take(read_at_)) take_in(*reading);
  if (reading_.may_start(now) && (!is_known_ || std::abs(size - size_at_reading_) >= 4 * kMiB)) {
    read_at_ = now;
    size_at_reading_ = size;
    reading_.start(now, "jobgauge-jvm", proc_root, [pid, counters](int root, const Abandonment& /*unused*/) {
      return read(root, pid, counters);
    });
  }
  return is_known_ || counters.empty();
}

Jvm::Reading Jvm::read(int proc_root, pid_t pid, const std::string& counters) {
  if (const std::string bytes = counters.empty() ? "" : read_jvm_counters(proc_root, pid, counters);
      !bytes.empty())
    return {true, parse_jvm_counters(bytes)};
  // A heap of under 32 GiB lies at low addresses, so that its pointers can be short. Little else does.
  // That of the Z collector is shared memory, and a larger one cannot be told from what is outside it.
  const auto [low, high] = anonymous_around(read_maps(proc_root, pid, "smaps"), Bytes{1} << 40);
  return {false, std::nullopt, high, low + high};
}

void Jvm::take_in(const Reading& reading) {
  const auto& counters = reading.counters;
  is_known_ |= counters || !reading.has_file;
  outside_heap_ = std::max(outside_heap_, reading.outside_heap);
  size_by_mappings_ = reading.size;
  if (!counters) return;
  sizes_ = last_jvm_sizes(counters->options);
  most_in_use_ = std::max(most_in_use_, counters->heap_in_use);
  // A collector that copies touches about a quarter more than is in use. Where one does not, the request's
  // margin has room for the error.
  outside_heap_ = std::max(outside_heap_, size_at_reading_ - most_in_use_ - most_in_use_ / 4);
}

}  // namespace jobgauge::proc
