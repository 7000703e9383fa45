#include "tools/parasol/memory_watch.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "core/os/allowance.hpp"
#include "core/proc/address_space.hpp"
#include "core/text.hpp"
#include "tools/descendants.hpp"

namespace jobgauge::parasol {
namespace {

// The kernel keeps the peak of a process's address space, but only while the process lives. So the interval
// is how much of the end of each process can be missed. A process may be very short, and in a script
// it begins as another ends. So the interval is a fifth of the time since one came or went, within these
// bounds.
constexpr Nanos kShortestInterval = 250 * kMicrosecond;
constexpr Nanos kLongestInterval = 20 * kMillisecond;
// A step that is costly, as in a job with many processes, rests this many times as long as it took. What the
// processes share changes slowly, so that step rests longer.
constexpr int kRest = 100;
constexpr int kRestOfSharing = 500;

// A change shortens the interval only while sampling has taken less than this, and a fiftieth of the time.
constexpr Nanos kAllowance = 30 * kMillisecond;
constexpr size_t kMostExits = 64;
// The number is the same on every architecture, and older headers lack it.
constexpr long kPidfdOpen = 434;

std::string read_of(pid_t pid, const char* name) {
  return read_file("/proc/" + std::to_string(pid) + '/' + name).value_or("");
}

std::int64_t count_in(const std::string& text, const char* name) {
  return find_field(text, name, ':').value_or(0);
}

}  // namespace

Nanos MemoryWatch::sample() {
  const Nanos now = monotonic_now();
  const bool can_hurry = read_clock(CLOCK_THREAD_CPUTIME_ID) < kAllowance + (now - started_at_) / 50;
  const auto after = [&](Nanos since, Nanos rest) {
    const Nanos interval = std::clamp((now - since) / 5, kShortestInterval, std::max(kLongestInterval, rest));
    // The jobs of a batch must not all be sampled at the same points, or all would miss the same brief
    // process.
    return now + std::uniform_int_distribution<Nanos>(interval * 3 / 4, interval)(random_);
  };
  if (take_exits() && can_hurry) changed_at_ = find_at_ = sizes_at_ = now;
  if (now < sizes_at_) return sizes_at_;
  if (now >= find_at_) {
    const Nanos cost = cost_of([&] {
      if (find_processes() && can_hurry) changed_at_ = now;
    });
    find_at_ = changed_at_ > now - kLongestInterval ? now : after(changed_at_, kRest * cost);
  }
  if (now >= sharing_at_ && processes_.size() > 1) {
    sharing_at_ = after(started_at_, kRestOfSharing * cost_of([this] { measure_sharing(); }));
  }
  sizes_at_ = after(changed_at_, kRest * cost_of([this] { read_sizes(); }));
  return sizes_at_;
}

void MemoryWatch::add_exits(std::vector<pollfd>& wanted) const {
  for (const auto& [pid, process] : processes_) {
    if (process.exit) wanted.push_back({process.exit.get(), POLLIN, 0});
  }
}

// Returns whether a process has ended since the last call.
bool MemoryWatch::take_exits() {
  bool has_any = false;
  for (auto& [pid, process] : processes_) {
    pollfd exit{process.exit.get(), POLLIN, 0};
    if (!process.exit || poll(&exit, 1, 0) <= 0) continue;
    process.exit.close();
    has_any = true;
  }
  return has_any;
}

// Returns whether one is new.
bool MemoryWatch::find_processes() {
  std::map<pid_t, Process> found;
  bool has_new = false;
  for (const pid_t pid : descendants()) {
    if (auto known = processes_.extract(pid)) {
      found.insert(std::move(known));
    } else if (const auto [added, is_new] = found.try_emplace(pid); is_new) {
      has_new = true;
      if (found.size() + processes_.size() <= kMostExits)
        added->second.exit = Descriptor(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
    }
  }
  processes_ = std::move(found);
  return has_new;
}

// A page that several processes map is in the Rss of each, and is divided among them in Pss. Where the kernel
// does not tell, nothing is taken to be shared, which can only make the request larger.
//
// A range that is being unmapped has left the rollup, while its pages are still in VmRSS. They were counted
// while it was mapped, so they count for this process no longer.
void MemoryWatch::measure_sharing() {
  for (auto& [pid, process] : processes_) {
    if (process.parent == 0 || proc::share_address_space(pid, process.parent)) continue;
    const std::string rollup = read_of(pid, "smaps_rollup");
    const auto mapped_kib = find_field(rollup, "Rss", ':');
    const std::int64_t resident_kib =
        std::min(process.resident_kib, count_in(read_of(pid, "status"), "VmRSS"));
    process.shared_kib = mapped_kib ? std::max(*mapped_kib, resident_kib) - count_in(rollup, "Pss") : 0;
  }
}

void MemoryWatch::read_sizes() {
  std::int64_t total_kib = 0;
  for (auto& [pid, process] : processes_) {
    const std::string status = read_of(pid, "status");
    process.resident_kib = count_in(status, "VmRSS");
    process.parent = static_cast<pid_t>(count_in(status, "PPid"));
    process.shared_kib = std::min(process.shared_kib, process.resident_kib);
    total_kib += process.resident_kib - process.shared_kib;
    peak_address_space_kib_ = std::max(peak_address_space_kib_, count_in(status, "VmPeak"));
  }
  peak_total_resident_kib_ = std::max(peak_total_resident_kib_, total_kib);
}

}  // namespace jobgauge::parasol
