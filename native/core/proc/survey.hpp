#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/os/allowance.hpp"
#include "core/proc/io.hpp"
#include "core/proc/managed_memory.hpp"
#include "core/proc/mapped_files.hpp"
#include "core/proc/remapped_files.hpp"
#include "core/proc/reread_files.hpp"
#include "core/proc/runtimes.hpp"

namespace jobgauge::proc {

// Looks at the processes of a target now and then, for what is too dear to read on every tick.
//
// Beyond a first 50 ms, looking takes 0.2% of a core at most, or 2% while it is urgent. The pause between two
// looks grows with the time since a process came or went or began to read, as what is brief in a long life
// cannot slow it much.
class Survey {
 public:
  enum class Occasion {
    kRoutine,
    // Something has happened, such as a mark, that is worth a look if one can be afforded.
    kEvent,
    // Needed memory depends on a look.
    kUrgent,
  };

  struct Sums {
    // jobgauge's own mapped pages, which are mostly Node's executable. They are in no other figure.
    Bytes own_mapped_files = 0;
    Bytes in_kernel = 0;
    // The sums of `ManagedMemory::size` and `on_host`.
    Bytes managed = 0;
    Bytes managed_on_host = 0;
    // This has an estimate of the asynchronous reads too.
    Traffic traffic;
    // The number of processes that have a scheduler run their work elsewhere.
    std::int64_t remote_launchers = 0;
  };

  explicit Survey(int proc_root) : proc_root_(proc_root) {}

  // Looks if that is due. Returns whether there is news.
  bool update(Nanos now, Occasion occasion, const std::function<std::vector<pid_t>()>& list);

  // Call this after each reading with the target's needed, anonymous and shared memory, so that growth
  // between two updates is not lost.
  void note_memory(Bytes needed, Bytes anonymous, Bytes shared);
  // Call this for each process whose mapped files are read between looks.
  void note_mapped(pid_t pid, Bytes mapped_files);
  // Notes that a process has come or gone.
  void note_change() { changed_at_ = kNever; }

  [[nodiscard]] const Sums& sums() const { return sums_; }
  [[nodiscard]] const MappedFiles& mapped_files() const { return mapped_files_; }
  [[nodiscard]] Bytes reread_files() const { return reread_files_.bytes(); }
  // The files that the processes map and have not locked, and those that they read again.
  [[nodiscard]] Bytes working_files() const { return unlocked_mapped_files() + reread_files(); }
  [[nodiscard]] bool may_have_managed_memory() const { return may_have_managed_memory_; }
  [[nodiscard]] Nanos looked_at() const { return looked_at_; }
  // Gives the `ReaderValue`s that are the same for every kind of target.
  [[nodiscard]] std::optional<double> value(std::string_view name) const;

 private:
  // What is kept of a process from look to look.
  struct Member {
    Runtimes::Finding runtime;
    ManagedMemory managed;
    Traffic traffic;
  };
  using Members = std::unordered_map<pid_t, Member>;

  [[nodiscard]] Bytes unlocked_mapped_files() const {
    return mapped_files_.mapped() - mapped_files_.locked();
  }
  [[nodiscard]] bool is_due(Nanos now, Occasion occasion) const;
  [[nodiscard]] bool has_faulted_in_files(Nanos now, std::int64_t faults) const;
  void note_passing_files();
  Traffic keep_unreaped(const Members& gone);
  void look(Nanos now, const std::vector<pid_t>& pids);

  int proc_root_;
  Sums sums_;
  MappedFiles mapped_files_;
  Members members_;
  RereadFiles reread_files_;
  RemappedFiles remapped_files_;
  Runtimes runtimes_;
  // The peaks of the two kinds of working file, and their sum with the passing ones, once there have been
  // any.
  Bytes most_mapped_ = 0;
  Bytes most_reread_ = 0;
  std::optional<Bytes> with_passing_files_;
  // The first update after the latest change.
  Nanos changed_at_ = kNever;
  Nanos looked_at_ = 0;
  Nanos cost_ = 0;
  Allowance allowance_{500, 50 * kMillisecond};
  Bytes needed_ = 0;
  // The sum of its rises since the latest look.
  Bytes taken_ = 0;
  std::int64_t faults_at_look_ = 0;
  bool may_have_managed_memory_ = false;
};

}  // namespace jobgauge::proc
