#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/cgroup/freezers.hpp"
#include "core/proc/accounts.hpp"
#include "core/proc/address_limits.hpp"
#include "core/proc/busy_cpus.hpp"
#include "core/proc/process.hpp"
#include "core/proc/resident_peaks.hpp"
#include "core/proc/steps.hpp"
#include "core/proc/thread_bursts.hpp"
#include "core/proc/uncounted_io.hpp"
#include "core/proc/waits.hpp"
#include "core/proc/workers.hpp"

namespace jobgauge::proc {

// Follows the processes of a target from look to look, and credits what they use to their `Accounts`.
//
// What a process uses after it was last seen shows up in its parent's counters, once that has waited for it.
// So does all that was used by children that were never seen. The first is credited to the process, as far as
// its last rate makes likely. The rest is in the totals and in no program.
class Programs {
 public:
  struct Use {
    Nanos cpu = 0;
    Bytes read = 0;
    Bytes written = 0;
    Bytes read_in_calls = 0;
    Bytes written_in_calls = 0;
    std::int64_t major_faults = 0;
    std::int64_t minor_faults = 0;
  };

  // `launcher` is a process that only starts and reaps the others, or 0. For a target that
  // `is_one_of_many`, what the first look finds to have been used already is counted too, and neither ranks
  // nor waits are looked for. Suspension is looked for only if there are `freezers`.
  Programs(int proc_root, pid_t launcher, bool is_one_of_many, std::optional<cgroup::Freezers> freezers)
      : proc_root_(proc_root),
        launcher_(launcher),
        is_one_of_many_(is_one_of_many),
        freezers_(std::move(freezers)),
        uncounted_io_(proc_root),
        waits_(proc_root) {}

  // `pids` are the target's processes, and `needed` is its needed memory.
  void look(Nanos now, std::vector<pid_t> pids, Bytes needed);
  // Stops following the processes that should never have been.
  void disown(const std::function<bool(pid_t)>& is_foreign);
  // Reads only the memory of the processes that are known. Returns how much they hold, or nothing if one
  // needs a new name first.
  std::optional<Bytes> look_at_memory(Bytes needed);
  // Whether one has many more or fewer pages of files mapped than at the latest look.
  bool have_files_moved();
  // Notes that no process has gone since the latest look.
  void note_all_alive(Nanos now) { all_alive_at_ = now; }

  Breakdown take_breakdown() { return accounts_.take_breakdown(); }
  [[nodiscard]] const Use& totals() const { return totals_; }
  // This is the I/O that `UncountedIo` has found, which the totals lack.
  [[nodiscard]] const IoBytes& uncounted() const { return uncounted_; }
  [[nodiscard]] const Waits& waits() const { return waits_; }
  // The kernel gives no I/O for another user's process.
  [[nodiscard]] bool has_io() const { return has_io_; }
  [[nodiscard]] Bytes held() const { return accounts_.held(); }
  // Gives the `ReaderValue`s that hold however rare the looks are.
  [[nodiscard]] std::optional<double> value(std::string_view name) const;
  // The time of the latest look that found a process new, changed or gone.
  [[nodiscard]] Nanos changed_at() const { return changed_at_; }
  // The time of the latest that found many more or fewer pages of files mapped.
  [[nodiscard]] Nanos files_changed_at() const { return files_changed_at_; }
  // How many processes have gone whose parent will not tell what they used last.
  [[nodiscard]] std::int64_t untold() const { return untold_; }
  // Whether one of the user's processes could go in that way, as a task of srun does.
  [[nodiscard]] bool has_outsiders() const;
  [[nodiscard]] size_t count() const { return accounts_.programs(); }

 private:
  // A child that has gone, and whose last moments its parent has yet to tell of.
  struct Departed {
    Account* account;
    // How many CPUs it was keeping busy, and when it was last seen.
    double rate;
    Nanos seen_at;
    // It is not likely to have run on for longer than this.
    Nanos longest;
  };

  struct Followed {
    Process process;
    Account* account = nullptr;
    Account* rank = nullptr;
    // What the process looked like when it was named.
    std::string comm;
    bool is_fork = false;
    bool is_present = true;
    Nanos named_at = 0;
    double rate = 0;
    // The counters at the last look. `seen` includes the children that it had waited for.
    Use seen;
    Nanos own_cpu = 0;
    std::int64_t reaped_faults = 0;
    bool had_reaped = false;
    // Whether it has used a disk since the last look.
    bool has_used_disk = false;
    // Its mapped files when they were last news.
    Bytes mapped_files = 0;
    // What departed children were seen to use, which must not count again when it arrives in `seen`.
    Use owed;
    std::vector<Departed> departed;
    UncountedIo::Trail trail;
    AddressLimits address_limits;
    Steps::Role role;
    ThreadBursts bursts;
    Waits::Member waits;

    [[nodiscard]] bool have_files_moved() const;
  };

  void meet(Nanos now, std::vector<pid_t> pids);
  void name(Followed& followed, Nanos since);
  Account* rank_of(const Followed& followed, std::string_view environment);
  [[nodiscard]] bool is_suspended() const;
  void note_files(Followed& followed, Nanos now);
  void hand_up(Followed& child, Followed* parent, Nanos now);
  void settle(Followed& followed, Nanos now);
  void look_at_threads(Nanos interval, Nanos cpu);
  Account* credit_departed(Followed& parent, Nanos cpu, Nanos own_cpu, Nanos now);
  void add_up_memory(Bytes needed);

  int proc_root_;
  pid_t launcher_;
  bool is_one_of_many_;
  std::optional<cgroup::Freezers> freezers_;
  UncountedIo uncounted_io_;
  Accounts accounts_;
  // Parents come before their children.
  std::vector<Followed> followed_;
  Use totals_;
  IoBytes uncounted_;
  Waits waits_;
  bool has_io_ = false;
  std::optional<Nanos> looked_at_;
  Nanos all_alive_at_ = 0;
  Nanos changed_at_ = 0;
  Nanos files_changed_at_ = 0;
  std::int64_t untold_ = 0;
  ResidentPeaks peaks_;
  Workers workers_;
  Steps steps_;
  BusyCpus busy_cpus_;
  AddressUse fullest_addresses_;
};

}  // namespace jobgauge::proc
