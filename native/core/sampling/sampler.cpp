#include "core/sampling/sampler.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/os/descriptor_table.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"
#include "core/sampling/budget.hpp"
#include "core/sampling/resting_watch.hpp"

namespace jobgauge {
namespace {

// With its deadline at hand, a watch that is not due costs a wake-up nothing.
struct Entry {
  Nanos deadline = 0;
  std::shared_ptr<Watch> watch;
};

// Reads the clocks for a `Budget`, on the sampling thread.
class Bookkeeper {
 public:
  explicit Bookkeeper(const BudgetSpec& spec)
      : budget_(spec.share, monotonic_now()),
        billed_clock_(spec.covers_process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID),
        exempt_clock_(spec.exempt),
        billed_(billable()) {}

  void settle_if_due(Nanos now, TickContext& context) {
    if (!budget_.is_due(now)) return;
    const Nanos billed_before = std::exchange(billed_, billable());
    const Nanos own_before = std::exchange(own_, read_clock(CLOCK_THREAD_CPUTIME_ID));
    const Nanos stretchable = own_ - own_before - std::exchange(context.unstretched, 0);
    budget_.settle(now, std::max<Nanos>(billed_ - billed_before, 0), std::max<Nanos>(stretchable, 0));
    context.stretch = budget_.stretch();
  }

 private:
  [[nodiscard]] Nanos billable() const {
    const Nanos exempt = exempt_clock_ ? read_clock(*exempt_clock_) : 0;
    return read_clock(billed_clock_) - exempt;
  }

  Budget budget_;
  clockid_t billed_clock_;
  std::optional<clockid_t> exempt_clock_;
  Nanos billed_;
  Nanos own_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
};

}  // namespace

Sampler::Sampler(const std::optional<BudgetSpec>& budget) {
  grow_descriptor_table();
  thread_ = start_thread("jobgauge-sample", [this, budget] { run(budget); });
}

Sampler::~Sampler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  sleeper_->wake();
  thread_.join();
}

std::shared_ptr<Watch> Sampler::start(Target target, Nanos interval, std::function<void()> on_event) {
  auto watch = std::make_shared<FixedRateWatch>(std::move(target), epoch_, interval, std::move(on_event));
  add(watch);
  return watch;
}

std::shared_ptr<Watch> Sampler::start_resting(Target target, Nanos interval, std::function<void()> on_event) {
  auto watch = std::make_shared<RestingWatch>(std::move(target), epoch_, interval, std::move(on_event),
                                              [sleeper = sleeper_] { sleeper->wake(); });
  add(watch);
  return watch;
}

std::shared_ptr<AdaptiveWatch> Sampler::start_adaptive(Target target, std::function<void()> on_event,
                                                       const Past& past, Nanos recent_window) {
  auto watch =
      std::make_shared<AdaptiveWatch>(std::move(target), epoch_, std::move(on_event), past, recent_window);
  add(watch);
  return watch;
}

void Sampler::add(std::shared_ptr<Watch> watch) {
  {
    const std::lock_guard lock(mutex_);
    arriving_.push_back(std::move(watch));
  }
  sleeper_->wake();
}

void Sampler::pin(const std::vector<int>& cpus) {
  std::vector<cpu_set_t> set(*std::max_element(cpus.begin(), cpus.end()) / CPU_SETSIZE + 1);
  const size_t size = set.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(cpu, size, set.data());
  const int error = pthread_setaffinity_np(thread_.native_handle(), size, set.data());
  if (error != 0) throw_errno("cannot pin the sampling thread", error);
}

clockid_t Sampler::cpu_clock() {
  clockid_t clock{};
  pthread_getcpuclockid(thread_.native_handle(), &clock);
  return clock;
}

void Sampler::run(const std::optional<BudgetSpec>& budget) {
  request_prompt_wakeups();
  std::vector<Entry> entries;
  std::optional<Bookkeeper> bookkeeper;
  TickContext context{read_clock(CLOCK_THREAD_CPUTIME_ID)};
  if (budget) {
    bookkeeper.emplace(*budget);
    context.trigger = HostGrowthTrigger("/proc/meminfo");
  }
  for (Nanos deadline = kNever;;) {
    if (sleeper_->sleep_until(deadline)) {
      const std::lock_guard lock(mutex_);
      if (stopping_) return;
      // A mark may have brought a deadline forward. No watch of a sampler with a budget does that.
      if (!budget) {
        for (Entry& entry : entries) entry.deadline = 0;
      }
      for (auto& watch : arriving_) entries.push_back({0, std::move(watch)});
      arriving_.clear();
    }
    const Nanos now = monotonic_now();
    context.sweeps.begin(std::min(deadline, now));
    context.is_triggered = context.trigger.look(now, context.stretch);
    deadline = kNever;
    for (Entry& entry : entries) {
      if (entry.deadline <= now || context.is_triggered) entry.deadline = entry.watch->serve(context);
      deadline = std::min(deadline, entry.deadline);
    }
    const auto has_ended = [](const Entry& entry) { return entry.deadline == kNever; };
    entries.erase(std::remove_if(entries.begin(), entries.end(), has_ended), entries.end());
    if (!entries.empty()) deadline = std::min(deadline, context.trigger.deadline());
    if (bookkeeper) {
      bookkeeper->settle_if_due(now, context);
      *watch_count_ = entries.size();
      stretch_ = entries.empty() ? 1 : context.stretch;
    }
  }
}

}  // namespace jobgauge
