#include "core/guard/guarded_cgroup.hpp"

#include <cerrno>

namespace jobgauge::guard {
namespace {

// A scheduler sets the limit soon after making the cgroup, and the job can fill it 100 ms later.
constexpr Nanos kNewFor = 2 * kSecond;
constexpr Nanos kNewInterval = 2 * kMillisecond;
constexpr Nanos kIdleInterval = 100 * kMillisecond;
// A limit that is on loan can be set back at any moment, and a new step can come with the old one.
constexpr Nanos kOnLoanInterval = 10 * kMillisecond;
constexpr Nanos kStepsPeriod = 30 * kMillisecond;
constexpr Nanos kRestPeriod = 5 * kSecond;

}  // namespace

GuardedCgroup::GuardedCgroup(const std::string& folder, cgroup::Version version, Nanos now)
    : version_(version),
      memory_(folder, version),
      limit_file_(memory_.folder(), cgroup::file_names(version).limit),
      found_at_(now) {}

Nanos GuardedCgroup::check(Nanos now, Pool& pool) {
  const Bytes limit = limit_file_.read(cgroup::parse_limit).value_or(limit_);
  const bool was_set = limit != limit_;
  if (was_set) notice_limit(limit, pool);
  const bool rests = !was_set && now - memory_.refreshed_at() < kRestPeriod && memory_.is_at_rest();
  if (!rests && !memory_.read(now, was_set ? Depth::kExact : Depth::kTick)) return kNever;
  status_.needed = memory_.needed();
  if (!status_.has_terms) return now + (now - found_at_ < kNewFor ? kNewInterval : kIdleInterval);

  if (!status_.is_frozen) lend(pool);
  report(status_.shortage, shortage_of(status_.needed, status_.limit, terms_));
  if (status_.error != 0) return now + kIdleInterval;
  if (status_.shortage == Shortage::kPoolEmpty) hold(pool);
  if (status_.shortage == Shortage::kAtCeiling) return now + kIdleInterval;

  const Nanos interval = safe_interval(status_.needed, status_.limit, terms_);
  if (status_.lent == 0 || pool.is_dry_run) return now + interval;
  if (now - steps_raised_at_ >= kStepsPeriod) {
    steps_raised_at_ = now;
    raise_steps(memory_.folder(), version_, terms_.requested, limit_);
  }
  return now + std::min(interval, kOnLoanInterval);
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
  if (is_renewal) return;
  notice_limit(limit_file_.read(cgroup::parse_limit).value_or(kUnlimited), pool);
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
  if (loan == 0) return report(status_.error, 0);
  if (!pool.is_dry_run) {
    report(status_.error, raise_limit(memory_.folder(), version_, limit_ + loan));
    if (status_.error != 0) return;
    limit_ += loan;
    report(status_.error, raise_steps(memory_.folder(), version_, terms_.requested, limit_));
  }
  status_.limit += loan;
  borrow(loan, pool);
}

void GuardedCgroup::hold(const Pool& pool) {
  if (!freezer_ || (needed_at_freeze_ && status_.needed <= *needed_at_freeze_ + kMiB)) return;
  needed_at_freeze_ = status_.needed;
  const int error = pool.is_dry_run ? 0 : freeze(*freezer_);
  if (error == EBUSY) return;
  // After a failure, some steps may be frozen all the same.
  report(status_.is_frozen, true);
  report(status_.error, error);
}

void GuardedCgroup::thaw(Pool& pool) {
  if (status_.has_terms) lend(pool);
  needed_at_freeze_.reset();
  if (!status_.is_frozen) return;
  const int error = freezer_ && !pool.is_dry_run ? guard::thaw(*freezer_) : 0;
  report(status_.error, error);
  report(status_.is_frozen, error != 0);
}

void GuardedCgroup::borrow(Bytes bytes, Pool& pool) {
  pool.lent += bytes;
  status_.lent += bytes;
  status_.peak_lent = std::max(status_.peak_lent, status_.lent);
  has_news_ = true;
}

void GuardedCgroup::repay(Pool& pool) { pool.lent -= std::exchange(status_.lent, 0); }

}  // namespace jobgauge::guard
