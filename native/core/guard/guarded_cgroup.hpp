#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/cgroup/hierarchy.hpp"
#include "core/cgroup/process_survey.hpp"
#include "core/guard/controls.hpp"
#include "core/guard/lending.hpp"

namespace jobgauge::guard {

// The memory that the guard may lend to all the jobs of a node together.
struct Pool {
  Bytes size = 0;
  Bytes lent = 0;
  // In a dry run, loans and freezes are counted as usual, and nothing is written.
  bool is_dry_run = false;

  // This is negative if the guard was restarted with a smaller pool than it had lent.
  [[nodiscard]] Bytes free() const { return size - lent; }
};

struct GuardedStatus {
  Bytes needed = 0;
  // The limit, with the loan included. On v2 it is the lower of memory.max and memory.high.
  Bytes limit = kUnlimited;
  Bytes lent = 0;
  Bytes peak_lent = 0;
  // How often a loan has ended because the scheduler wrote the limit again.
  std::int64_t resets = 0;
  bool has_terms = false;
  bool is_frozen = false;
  Shortage shortage = Shortage::kNone;
  // The errno of the latest write, if it failed.
  int error = 0;
};

// One job in the guard's care. Until it has `Terms`, the guard only waits for its limit to be set. It loses
// its terms when someone sets a limit other than the one that it requested.
class GuardedCgroup {
 public:
  // Throws std::system_error unless `folder` is a cgroup with the memory controller.
  GuardedCgroup(const std::string& folder, cgroup::Version version, Nanos now);

  // Lends or freezes if need be. Returns when to call again, which is kNever once the cgroup has gone.
  Nanos check(Nanos now, Pool& pool);

  // With `may_have_loan`, a limit above the request is a loan from an earlier guard.
  void set_terms(const Terms& terms, bool may_have_loan, Pool& pool);
  void set_freezer(std::optional<Freezer> freezer);

  // Lends what it can, and then thaws the job. The next check freezes it again if it is still short of memory
  // and has a freezer.
  void thaw(Pool& pool);

  // Gives the loan back to the pool, and leaves the kernel's limit alone.
  void repay(Pool& pool);

  [[nodiscard]] const GuardedStatus& status() const { return status_; }
  // Whether anything in the status but needed memory has changed since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

 private:
  struct Limits {
    Bytes hard;
    Bytes high;
  };

  [[nodiscard]] Limits read_limits() const;
  Bytes settle_limits(const Pool& pool);
  Bytes kernel_needed(Nanos now);
  void notice_limit(Bytes limit, Pool& pool);
  void lend(Pool& pool);
  void freeze_if_running(const Pool& pool);
  void borrow(Bytes bytes, Pool& pool);
  template <typename T>
  void set_status(T& field, T value) {
    has_news_ |= std::exchange(field, value) != value;
  }

  cgroup::Version version_;
  cgroup::Hierarchy memory_;
  ControlFile limit_file_;
  ControlFile high_file_;
  // Only v1 needs these, to tell the kernel's needed memory from its caches.
  std::optional<cgroup::ProcessSurvey> survey_;
  Nanos found_at_;
  Nanos steps_raised_at_ = 0;
  // The limit that the kernel has. In a dry run it lacks the loan that `status_.limit` includes.
  Bytes limit_ = kUnlimited;
  // The hard limit that the scheduler gave. It is above the request where Slurm has AllowedRAMSpace over 100.
  Bytes given_hard_ = kUnlimited;
  Terms terms_;
  std::optional<Freezer> freezer_;
  // Growth beyond this shows that the job is running again, whoever has thawed it.
  std::optional<Bytes> needed_at_freeze_;
  GuardedStatus status_;
  bool has_new_terms_ = false;
  bool has_news_ = false;
};

}  // namespace jobgauge::guard
