#pragma once

#include <optional>
#include <string_view>

#include "core/cgroup/hierarchy.hpp"
#include "core/cgroup/kernel_objects.hpp"
#include "core/proc/survey.hpp"

namespace jobgauge::cgroup {

// Works out the figures that a cgroup's own files cannot give, from a `proc::Survey` of its processes.
//
// Working files are the file pages that the job keeps using, and crawls without. memory.stat has them only if
// this cgroup was the first to read them. On a node whose cache is warm, only the processes show them, and
// the same goes for locked files.
//
// Pages that are read again are on the active list, but so are those of a file that was read just twice. They
// count once the job has read twice their amount from the cache. The multi-generational LRU does not move
// such pages to the active list, so there the cache that the job has read from disk stands in for it.
//
// On v1 the kernel's memory is one counter, in which page tables, stacks and managed memory, which are
// needed, lie beside dentries, which are not. The processes show the former, and `KernelObjects` judges the
// rest.
class ProcessSurvey {
 public:
  // `memory` must outlive the survey.
  ProcessSurvey(int proc_root, const Hierarchy& memory);

  // Call this after each refresh, and about every 50 ms. Returns whether there is news.
  bool update(Nanos now, bool is_mark);
  // Call this after every reading.
  void note_memory() {
    processes_.note_memory(memory_.needed(), memory_.parts().heap, memory_.parts().shared);
  }
  void note_change() { processes_.note_change(); }

  // The needed part of the kernel's memory on v1. On v2 it is zero, because memory.stat has it.
  [[nodiscard]] Bytes kernel_needed() const { return kernel_needed_; }
  // All the needed memory that memory.stat lacks: that, and locked files that others are billed
  // for.
  [[nodiscard]] Bytes further_needed() const { return kernel_needed_ + locked_elsewhere(); }
  [[nodiscard]] std::optional<double> value(std::string_view name) const;

 private:
  [[nodiscard]] Bytes locked_elsewhere() const;
  void note_reading_again(const MemoryStat& stat);

  int proc_root_;
  const Hierarchy& memory_;
  proc::Survey processes_;
  KernelObjects objects_;
  bool has_generations_;
  bool has_had_managed_ = false;
  Bytes kernel_at_look_ = 0;
  Bytes cache_at_look_ = 0;
  Bytes locked_at_look_ = 0;
  Bytes shared_at_look_ = 0;
  Bytes mapped_at_look_ = 0;
  // What had been read from the cache at the last look that found few pages that may be read again.
  std::optional<Bytes> read_before_;
  Bytes read_again_ = 0;
  Bytes working_files_ = 0;
  Bytes kernel_needed_ = 0;
};

}  // namespace jobgauge::cgroup
