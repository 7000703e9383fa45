#include "core/guard/guarded_cgroup.hpp"

#include <cerrno>

namespace jobgauge::guard {
namespace {

// A scheduler sets the limit soon after making the cgroup, and the job can fill it 100 ms later.
constexpr Nanos kNewFor = 2 * kSecond;
constexpr Nanos kNewInterval = 2 * kMillisecond;
constexpr Nanos kIdleInterval = 100 * kMillisecond;
// The scheduler can set a raised limit back at any moment, and can start a step with the old limit.
constexpr Nanos kOnLoanInterval = 10 * kMillisecond;
constexpr Nanos kStepsPeriod = 30 * kMillisecond;
// A cgroup whose memory does not move is still read this often.
constexpr Nanos kLongestUnread = 5 * kSecond;

}  // namespace

GuardedCgroup::GuardedCgroup(const std::string& folder, cgroup::Version version, Nanos now)
    : version_(version),
      memory_(folder, version),
      limit_file_(memory_.folder(), cgroup::file_names(version).limit),
      found_at_(now) {
  if (version == cgroup::Version::kV1) {
    survey_.emplace(proc::root_at("/proc"), memory_);
  } else {
    high_file_ = ControlFile(memory_.folder(), "memory.high");
  }
}

GuardedCgroup::Limits GuardedCgroup::read_limits() const {
  return {limit_file_.read(cgroup::parse_limit).value_or(limit_),
          high_file_.read(cgroup::parse_limit).value_or(kUnlimited)};
}

// Returns the limit that is in force. At each new step Slurm writes memory.max and memory.high again, one
// after the other, and a check or a loan can fall between the two.
Bytes GuardedCgroup::settle_limits(const Pool& pool) {
  const auto [hard, high] = read_limits();
  if (!status_.has_terms) return std::min(hard, high);
  // Only memory.max has been set back so far.
  if (hard == given_hard_ && high > hard) return terms_.requested;
  // Only memory.high has been set back. Left so, it would throttle the job, and nothing would ever kill it.
  const bool is_loan_intact = status_.lent > 0 && !pool.is_dry_run && hard == limit_;
  if (is_loan_intact && high == terms_.requested && raise_limit(memory_.folder(), version_, limit_) == 0)
    return limit_;
  return std::min(hard, high);
}

Nanos GuardedCgroup::check(Nanos now, Pool& pool) {
  const Bytes limit = settle_limits(pool);
  const bool was_set = limit != limit_;
  if (was_set) notice_limit(limit, pool);
  const bool is_unchanged = !was_set && !std::exchange(has_new_terms_, false) &&
                            now - memory_.refreshed_at() < kLongestUnread && memory_.is_at_rest();
  if (!is_unchanged && !memory_.read(now, was_set ? Depth::kExact : Depth::kTick)) return kNever;
  if (!is_unchanged) {
    // A loan that is due whatever the kernel holds must not wait for a look at the processes.
    status_.needed = memory_.needed();
    if (status_.has_terms && !status_.is_frozen) lend(pool);
    status_.needed += kernel_needed(now);
  }
  if (!status_.has_terms) return now + (now - found_at_ < kNewFor ? kNewInterval : kIdleInterval);

  if (!status_.is_frozen) lend(pool);
  set_status(status_.shortage, shortage_of(status_.needed, status_.limit, terms_));
  if (status_.error != 0) return now + kIdleInterval;
  if (status_.shortage == Shortage::kPoolEmpty) freeze_if_running(pool);
  if (status_.shortage == Shortage::kAtCeiling) return now + kIdleInterval;

  const Nanos interval = safe_interval(status_.needed, status_.limit, terms_);
  if (status_.lent == 0 || pool.is_dry_run) return now + interval;
  if (now - steps_raised_at_ >= kStepsPeriod) {
    steps_raised_at_ = now;
    raise_steps(memory_.folder(), version_, terms_.requested, limit_);
  }
  return now + std::min(interval, kOnLoanInterval);
}

// On v1, page tables and kernel stacks are in no line of memory.stat. A look at the processes tells them from
// the kernel's caches, but holds up the other jobs. So all of the kernel's memory counts until it could
// matter.
Bytes GuardedCgroup::kernel_needed(Nanos now) {
  if (!survey_) return 0;
  const MemoryParts& parts = memory_.parts();
  const Bytes at_most = std::max<Bytes>(memory_.usage() - parts.heap - parts.shared - parts.cache, 0);
  if (memory_.needed() + at_most + terms_.margin <= status_.limit) return at_most;
  survey_->update(now, false);
  return survey_->kernel_needed();
}

void GuardedCgroup::notice_limit(Bytes limit, Pool& pool) {
  if (status_.lent > 0) ++status_.resets;
  repay(pool);
  status_.limit = limit_ = limit;
  status_.has_terms &= limit == terms_.requested;
  has_news_ = true;
}

void GuardedCgroup::set_terms(const Terms& terms, bool may_have_loan, Pool& pool) {
  const bool is_renewal = status_.has_terms && terms.requested == terms_.requested;
  terms_ = terms;
  has_new_terms_ = true;
  if (is_renewal) return;
  const auto [hard, high] = read_limits();
  notice_limit(std::min(hard, high), pool);
  given_hard_ = hard > limit_ ? hard : terms.requested;
  if (may_have_loan && limit_ != kUnlimited && limit_ > terms.requested)
    borrow(limit_ - terms.requested, pool);
  status_.has_terms = limit_ == terms.requested + status_.lent;
}

void GuardedCgroup::set_freezer(std::optional<Freezer> freezer) {
  freezer_ = std::move(freezer);
  needed_at_freeze_.reset();
}

void GuardedCgroup::lend(Pool& pool) {
  const Bytes loan = loan_for(status_.needed, status_.limit, terms_, pool.free());
  if (loan == 0) return set_status(status_.error, 0);
  if (!pool.is_dry_run) {
    set_status(status_.error, raise_limit(memory_.folder(), version_, limit_ + loan));
    if (status_.error != 0) return;
    limit_ += loan;
    set_status(status_.error, raise_steps(memory_.folder(), version_, terms_.requested, limit_));
  }
  status_.limit += loan;
  borrow(loan, pool);
}

void GuardedCgroup::freeze_if_running(const Pool& pool) {
  if (!freezer_ || (needed_at_freeze_ && status_.needed <= *needed_at_freeze_ + kMiB)) return;
  needed_at_freeze_ = status_.needed;
  const int error = pool.is_dry_run ? 0 : freeze(*freezer_);
  if (error == EBUSY) return;
  // After a failure, some steps may be frozen all the same.
  set_status(status_.is_frozen, true);
  set_status(status_.error, error);
}

void GuardedCgroup::thaw(Pool& pool) {
  // A job that an earlier guard froze can be thawed before its first check, and must have its loan by then.
  if (memory_.refreshed_at() == 0 && memory_.read(found_at_, Depth::kExact))
    status_.needed = memory_.needed() + kernel_needed(found_at_);
  if (status_.has_terms) lend(pool);
  needed_at_freeze_.reset();
  if (!status_.is_frozen) return;
  const int error = freezer_ && !pool.is_dry_run ? guard::thaw(*freezer_) : 0;
  set_status(status_.error, error);
  set_status(status_.is_frozen, error != 0);
}

void GuardedCgroup::borrow(Bytes bytes, Pool& pool) {
  pool.lent += bytes;
  status_.lent += bytes;
  status_.peak_lent = std::max(status_.peak_lent, status_.lent);
  has_news_ = true;
}

void GuardedCgroup::repay(Pool& pool) { pool.lent -= std::exchange(status_.lent, 0); }

}  // namespace jobgauge::guard
