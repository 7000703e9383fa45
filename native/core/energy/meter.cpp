#include "core/energy/meter.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"

namespace jobgauge::energy {
namespace {

constexpr int kPeriodMs = 1000;
// An nvidia-smi that worked once and then ended is started again after this long.
constexpr Nanos kRestartPeriod = 60 * kSecond;
constexpr auto kGpus = static_cast<size_t>(Kind::kNvidia);

}  // namespace

Meter::Meter(const MeterSpec& spec)
    : nvidia_smi_(spec.nvidia_smi), stop_(eventfd(0, EFD_CLOEXEC)), read_at_(monotonic_now()) {
  if (!stop_) throw_errno("cannot start the energy meter");
  for (const CounterSpec& counter : spec.counters) {
    counters_.emplace_back(counter, read_at_);
    totals_.at(static_cast<size_t>(counter.kind)).emplace();
  }
  if (!nvidia_smi_.empty()) start_helper();
  if (helper_) totals_[kGpus].emplace();
  thread_ = start_thread("jobgauge-energy", [this] { run(); });
}

Meter::~Meter() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

Meter::Totals Meter::totals(bool read_now) {
  const std::lock_guard lock(mutex_);
  if (read_now) read_all();
  return totals_;
}

Meter::Totals Meter::add_weight(std::int64_t change) {
  const std::lock_guard lock(mutex_);
  read_all();
  weight_ += change;
  return totals_;
}

void Meter::run() {
  for (;;) {
    std::array<pollfd, 2> files{
        {{stop_.get(), POLLIN}, {helper_ ? helper_->child.output().get() : -1, POLLIN}}};
    poll(files.data(), files.size(), kPeriodMs);
    if (files[0].revents != 0) return;
    if (files[1].revents != 0) {
      hear_helper();
      // However fast it prints, listening stays cheap.
      poll(files.data(), 1, 10);
    } else if (totals(true)[kGpus] && !helper_ && monotonic_now() - helper_started_at_ > kRestartPeriod) {
      start_helper();
    }
  }
}

void Meter::start_helper() {
  helper_started_at_ = monotonic_now();
  helper_ = std::make_unique<Helper>(std::vector<std::string>{
      nvidia_smi_, "--query-gpu=index,power.draw", "--format=csv,noheader,nounits", "--loop-ms=500"});
  if (!helper_->child.output()) helper_.reset();
}

void Meter::hear_helper() {
  std::array<char, 4096> buffer;
  const ssize_t size = read(helper_->child.output().get(), buffer.data(), buffer.size());
  if (size <= 0) helper_.reset();
  const std::lock_guard lock(mutex_);
  read_all();
  if (size > 0) gpus_.take({buffer.data(), static_cast<size_t>(size)}, read_at_);
  // nvidia-smi is installed on many nodes that have no GPU.
  if (size <= 0 && !gpus_.has_reported()) totals_[kGpus].reset();
}

void Meter::read_all() {
  const Nanos before = std::exchange(read_at_, monotonic_now());
  std::array<GpuPower::Draw, kKindNames.size()> draws{};
  draws[kGpus] = gpus_.between(before, read_at_);
  for (Counter& counter : counters_) {
    auto& draw = draws.at(static_cast<size_t>(counter.kind()));
    const auto joules = counter.advance(read_at_);
    draw.joules += joules.value_or(0);
    if (!joules) draw.missed = read_at_ - before;
  }
  for (size_t kind = 0; kind < draws.size(); ++kind) {
    auto& total = totals_[kind];
    if (!total) continue;
    total->joules += draws[kind].joules / static_cast<double>(std::max<std::int64_t>(weight_, 1));
    total->node_joules += draws[kind].joules;
    total->missed += draws[kind].missed;
  }
}

}  // namespace jobgauge::energy
