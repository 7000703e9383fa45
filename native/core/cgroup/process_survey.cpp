#include "core/cgroup/process_survey.hpp"

#include <algorithm>

#include "core/cgroup/process_list.hpp"

namespace jobgauge::cgroup {
namespace {

// The file holds a mask such as 0x0007, whose lowest bit says that the multi-generational LRU is on.
bool host_has_generations() {
  const auto is_on = [](std::string_view text) {
    return std::optional(text.size() >= 6 && (text[5] - '0') % 2 == 1);
  };
  return CounterFile(AT_FDCWD, "/sys/kernel/mm/lru_gen/enabled").read(is_on).value_or(false);
}

}  // namespace

ProcessSurvey::ProcessSurvey(int proc_root, const Hierarchy& memory)
    : proc_root_(proc_root),
      memory_(memory),
      processes_(proc_root),
      has_generations_(host_has_generations()) {}

bool ProcessSurvey::update(Nanos now, bool is_mark) {
  using Occasion = proc::Survey::Occasion;
  const MemoryStat& stat = memory_.root().stat();
  const Bytes kernel = memory_.read_kernel();
  // A parent's own count of the cache can be stale, and that of the kernel's memory never is.
  const Bytes cache = memory_.parts().cache;
  const bool is_urgent = kernel - kernel_at_look_ > kMiB || locked_elsewhere() > kMiB;
  const bool may_be_managed =
      processes_.may_have_managed_memory() && stat.mapped - mapped_at_look_ > 8 * kMiB;
  const Occasion usual = is_mark || may_be_managed ? Occasion::kEvent : Occasion::kRoutine;
  const bool has_news = processes_.update(now, is_urgent ? Occasion::kUrgent : usual,
                                          [this] { return processes_of(memory_.root()); });
  if (processes_.looked_at() == now) {
    kernel_at_look_ = kernel;
    cache_at_look_ = cache;
    locked_at_look_ = stat.locked;
    shared_at_look_ = stat.shared;
    mapped_at_look_ = stat.mapped;
    note_reading_again(stat);
    const Bytes unknown = kernel - processes_.sums().in_kernel;
    if (kernel > 0 && objects_.is_due(now, unknown)) {
      if (const auto host = KernelObjects::read_host(proc_root_)) objects_.update(now, unknown, cache, *host);
    }
  }
  // What the kernel has taken since the last look, beyond its records of new cache, is taken to be needed
  // until the next one tells.
  const Bytes new_cache = std::max<Bytes>(cache - cache_at_look_, 0);
  const Bytes taken = std::max<Bytes>(kernel - kernel_at_look_ - KernelObjects::droppable_with(new_cache), 0);
  const proc::Survey::Sums& sums = processes_.sums();
  kernel_needed_ = std::min(kernel, sums.in_kernel + std::max(objects_.bytes(), sums.managed) + taken);

  // Shared and locked pages are mapped too, and are counted as needed. A process that exits unlocks its pages
  // before it unmaps them.
  const Bytes unlocking = std::max<Bytes>(locked_at_look_ - stat.locked, 0);
  const proc::MappedFiles& files = processes_.mapped_files();
  // memory.stat has managed memory among the mapped files. Only a look can tell that there is none, and it
  // misses that of a process which is exiting.
  has_had_managed_ |= sums.managed > 0;
  const bool is_of_files =
      !processes_.may_have_managed_memory() || (processes_.looked_at() == now && !has_had_managed_);
  const Bytes mapped =
      std::max({is_of_files ? stat.mapped - stat.shared - unlocking - sums.own_mapped_files : 0,
                files.mapped() - std::max(files.locked(), stat.locked + unlocking), Bytes{0}});
  working_files_ = std::max(std::min(mapped + read_again_, std::max(mapped, stat.cache)),
                            mapped + processes_.reread_files());
  return has_news;
}

std::optional<double> ProcessSurvey::value(std::string_view name) const {
  return name == "workingFileBytes" ? working_files_ : processes_.value(name);
}

// memory.stat was read before the processes were, so what it has gained since may be those same pages.
Bytes ProcessSurvey::locked_elsewhere() const {
  const Bytes locked = processes_.mapped_files().locked();
  if (locked == 0) return 0;
  const Bytes gained = std::max<Bytes>(memory_.parts().shared - shared_at_look_, 0);
  return std::max<Bytes>(locked - locked_at_look_ - gained, 0);
}

void ProcessSurvey::note_reading_again(const MemoryStat& stat) {
  constexpr Bytes kFew = 16 * kMiB;
  const proc::Traffic& reads = processes_.sums().traffic;
  const Bytes reusable = has_generations_ ? std::min(stat.cache, reads.from_disk) : stat.active_cache;
  const Bytes read = reads.from_cache;
  // The sum falls when a process leaves whose parent is outside the cgroup.
  const Bytes before = reusable < kFew ? read : std::min(read_before_.value_or(read), read);
  read_before_ = before;
  read_again_ = read - before >= 2 * reusable ? reusable : 0;
}

}  // namespace jobgauge::cgroup
