#pragma once

#include <optional>
#include <string>

#include "core/cgroup/control_file.hpp"
#include "core/cgroup/group.hpp"

namespace jobgauge::cgroup {

// Works out the figures that a cgroup's own files cannot give, by looking at its processes now and then.
//
// Working files are the file pages that the job keeps using, and crawls without.
// - Mapped pages are in memory.stat only if this cgroup was the first to read them. On a node whose cache is
// warm,
//   only a process's own count shows them.
// - Pages that are read again are on the active list, but so are those of a file that was read just twice.
// They count
//   once the job has read twice their amount from the cache. The multi-generational LRU does not move such
//   pages to the active list, so there the cache that the job has read from disk stands in for it.
//
// On v1 the kernel's memory is one counter, in which page tables and stacks, which are needed, lie beside
// dentries, which are not. The processes tell the two apart.
class ProcessSurvey {
 public:
  ProcessSurvey(std::string proc_root, int folder, Version version);

  // Call this after each refresh. Beyond a first 50 ms, looking takes 0.2% of a core at most, or 2% while the
  // kernel's memory grows.
  void update(Nanos now, const Group& root, bool is_mark);

  [[nodiscard]] Bytes working_files() const { return working_files_; }
  [[nodiscard]] Bytes largest_unsized_jvm() const { return unsized_jvm_; }
  // The needed part of the kernel's memory on v1. On v2 it is zero, because memory.stat has it.
  [[nodiscard]] Bytes kernel_needed() const { return kernel_needed_; }

 private:
  struct Sums {
    Bytes largest_mapped_files = 0;
    // jobgauge's own part of the mapped pages, which is mostly Node's executable.
    Bytes own_mapped_files = 0;
    Bytes largest_unsized_jvm = 0;
    Bytes tables_and_stacks = 0;
    Bytes read_from_cache = 0;
    Bytes read_from_disk = 0;
  };

  [[nodiscard]] bool is_due(Nanos now, Bytes kernel, Bytes heap, bool is_mark) const;
  [[nodiscard]] Sums look(const Group& root) const;
  void note_reading_again(const MemoryStat& stat);

  std::string proc_root_;
  ControlFile kernel_file_;
  bool has_generations_;
  Sums sums_;
  Nanos first_looked_at_ = kNever;
  Nanos looked_at_ = 0;
  Nanos cost_ = 0;
  Nanos affordable_at_ = 0;
  Bytes kernel_at_look_ = 0;
  MemoryStat stat_at_look_;
  Bytes highest_heap_at_look_ = 0;
  // What had been read from the cache at the last look that found few pages that may be read again.
  std::optional<Bytes> read_before_;
  Bytes read_again_ = 0;
  Bytes working_files_ = 0;
  Bytes kernel_needed_ = 0;
  Bytes unsized_jvm_ = 0;
};

}  // namespace jobgauge::cgroup
