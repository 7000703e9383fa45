#include "core/cgroup/process_survey.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/cgroup/process_list.hpp"
#include "core/os/clock.hpp"
#include "core/os/folder.hpp"
#include "core/proc/io.hpp"
#include "core/proc/jvm.hpp"
#include "core/proc/memory.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::cgroup {
namespace {

constexpr int kPausePerCost = 500;
constexpr Nanos kBurst = 50 * kMillisecond;

// The file holds a mask such as 0x0007, whose lowest bit says that the multi-generational LRU is on.
bool host_has_generations() {
  const auto is_on = [](std::string_view text) {
    return std::optional(text.size() >= 6 && (text[5] - '0') % 2 == 1);
  };
  return CounterFile(AT_FDCWD, "/sys/kernel/mm/lru_gen/enabled").read(is_on).value_or(false);
}

}  // namespace

ProcessSurvey::ProcessSurvey(std::string proc_root, int folder, Version version)
    : proc_root_(std::move(proc_root)), has_generations_(host_has_generations()) {
  if (version == Version::kV1) kernel_file_ = ControlFile(folder, "memory.kmem.usage_in_bytes");
}

void ProcessSurvey::update(Nanos now, const Group& root, bool is_mark) {
  const MemoryStat& stat = root.stat();
  const Bytes kernel = kernel_file_.read_number().value_or(0);
  if (is_due(now, kernel, stat.heap, is_mark)) {
    // The cost is this thread's CPU time, so that a busy host does not lengthen the pause.
    const Nanos began = read_clock(CLOCK_THREAD_CPUTIME_ID);
    sums_ = look(root);
    cost_ = read_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    looked_at_ = now;
    first_looked_at_ = std::min(first_looked_at_, now);
    highest_heap_at_look_ = std::max(highest_heap_at_look_, stat.heap);
    if (now >= affordable_at_)
      affordable_at_ = std::max(affordable_at_, now - kPausePerCost * kBurst) + kPausePerCost * cost_;
    kernel_at_look_ = kernel;
    stat_at_look_ = stat;
    note_reading_again(stat);
  }
  // What the kernel has taken since the last look is taken to be needed, until the next one tells.
  kernel_needed_ = std::min(kernel, sums_.tables_and_stacks + std::max<Bytes>(kernel - kernel_at_look_, 0));
  // In the same way, a heap that has grown since then is taken to be the JVM's.
  unsized_jvm_ = sums_.largest_unsized_jvm;
  if (unsized_jvm_ > 0) unsized_jvm_ += std::max<Bytes>(stat.heap - stat_at_look_.heap, 0);

  // Shared and locked pages are mapped too, and are counted as needed. A process that exits unlocks its pages
  // before it unmaps them.
  const Bytes unlocking = std::max<Bytes>(stat_at_look_.locked - stat.locked, 0);
  const Bytes mapped = std::max({stat.mapped - stat.shared - unlocking - sums_.own_mapped_files,
                                 sums_.largest_mapped_files - stat.locked - unlocking, Bytes{0}});
  working_files_ = std::min(mapped + read_again_, std::max(mapped, stat.cache));
}

// The pause grows with the job's age, as what is brief beside the whole run cannot slow it much.
bool ProcessSurvey::is_due(Nanos now, Bytes kernel, Bytes heap, bool is_mark) const {
  const Nanos pause = now - looked_at_;
  if (kernel - kernel_at_look_ > kMiB && pause >= 50 * cost_) return true;
  const bool is_new_peak = heap > highest_heap_at_look_ + highest_heap_at_look_ / 4 + 16 * kMiB;
  const Nanos usual_pause = std::clamp((now - first_looked_at_) / 8, 200 * kMillisecond, 3 * kSecond);
  return now >= affordable_at_ && (is_mark || is_new_peak || pause >= usual_pause);
}

ProcessSurvey::Sums ProcessSurvey::look(const Group& root) const {
  // A thread's kernel stack is 16 KiB, and its other structures come to about 8 more.
  constexpr Bytes kPerThread = 24 * kKiB;
  const Descriptor proc = open_folder(AT_FDCWD, proc_root_.c_str());
  const pid_t own_pid = getpid();
  std::vector<pid_t> pids;
  list_processes(root, pids);
  Sums sums;
  for (const pid_t pid : pids) {
    const auto status = proc::open_file(proc.get(), pid, "status").read(proc::parse_status);
    if (!status) continue;
    if (pid == own_pid) {
      sums.own_mapped_files = status->mapped_files;
      continue;
    }
    sums.largest_mapped_files = std::max(sums.largest_mapped_files, status->mapped_files);
    sums.largest_unsized_jvm =
        std::max(sums.largest_unsized_jvm, proc::unsized_jvm_memory(proc.get(), pid, *status));
    sums.tables_and_stacks += status->page_tables + status->threads * kPerThread;
    const auto reads = proc::open_file(proc.get(), pid, "io").read(proc::parse_reads).value_or(proc::Reads{});
    sums.read_from_cache += reads.from_cache;
    sums.read_from_disk += reads.from_disk;
  }
  return sums;
}

void ProcessSurvey::note_reading_again(const MemoryStat& stat) {
  constexpr Bytes kFew = 16 * kMiB;
  const Bytes reusable = has_generations_ ? std::min(stat.cache, sums_.read_from_disk) : stat.active_cache;
  const Bytes read = sums_.read_from_cache;
  // The sum falls when a process leaves whose parent is outside the cgroup.
  const Bytes before = reusable < kFew ? read : std::min(read_before_.value_or(read), read);
  read_before_ = before;
  read_again_ = read - before >= 2 * reusable ? reusable : 0;
}

}  // namespace jobgauge::cgroup
