#include "core/gpu/account.hpp"

#include <algorithm>
#include <utility>

namespace jobgauge::gpu {
namespace {

// What some of a device's processes add up to. A sum is absent if one of its terms is.
struct Party {
  std::int64_t count = 0;
  std::optional<Bytes> memory = 0;
  std::optional<std::int64_t> busy = 0;

  void add(const Process& process) {
    ++count;
    memory = memory && process.memory ? std::optional(*memory + *process.memory) : std::nullopt;
    busy = busy && process.busy ? std::optional(*busy + *process.busy) : std::nullopt;
  }
};

double watts_of(const Device& device) { return static_cast<double>(device.milliwatts.value_or(0)) / 1000; }

}  // namespace

Account::Account(AccountSpec spec, Nanos now)
    : counts_joules_(spec.counts_joules),
      billing_(spec.billing),
      seen_(spec.earlier.seen),
      counted_to_(now),
      energy_(spec.earlier_energy),
      has_had_power_(energy_.node_joules > 0) {
  for (Use& use : spec.earlier.each) {
    const auto peak = std::exchange(use.peak_memory, std::nullopt);
    use.memory.reset();
    held_.push_back({std::move(use), peak});
  }
}

void Account::give(std::vector<std::string> ids) {
  given_ids_ = std::move(ids);
  has_found_given_ = given_ids_.empty();
}

void Account::take(const Round& round, const ListProcesses& list) {
  has_heard_ = true;
  if (round.to == 0) good_until_ = std::min(good_until_, round.from);
  if (round.to <= counted_to_) return;
  // A gap is left out, since what happened in it cannot be put in the right phase.
  const bool is_late = good_until_ > round.from && round.to > good_until_;
  const Nanos span = is_late ? 0 : round.to - std::max(round.from, counted_to_);
  if (span == 0) {
    energy_ = energy_until(round.to);
    for (Held& held : held_) {
      if (held.use.joules) *held.use.joules += held.watts * to_seconds(held_for(round.to));
    }
  }

  sort_processes(round, list);
  take_given(round);
  for (Held& held : held_) {
    held.use.memory.reset();
    held.use.untold += span;
    held.watts = 0;
  }
  seen_ += span;
  own_watts_ = node_watts_ = 0;
  has_all_power_ = !round.devices.empty();
  for (const Device& device : round.devices) {
    own_watts_ += take_device(device, span) * watts_of(device);
    node_watts_ += watts_of(device);
    has_had_power_ |= device.milliwatts.has_value();
    has_all_power_ &= device.milliwatts.has_value() || !device.index;
  }
  if (billing_ == Billing::kNode) own_watts_ = node_watts_;
  energy_.joules += own_watts_ * to_seconds(span);
  energy_.node_joules += node_watts_ * to_seconds(span);
  if (span > 0) energy_.missed += round.to - counted_to_ - (has_all_power_ ? span : 0);
  counted_to_ = round.to;
  good_until_ = round.to + round.pause + kStaleAfter;
}

// A process can join a target, or be found by its reader, some time after it is first seen here. So one that
// is not the target's is looked for again, ever more rarely.
void Account::sort_processes(const Round& round, const ListProcesses& list) {
  std::optional<std::vector<pid_t>> ours;
  auto before = std::exchange(sightings_, {});
  for (const Device& device : round.devices) {
    for (const Process& process : device.processes) {
      const auto [entry, is_first] = sightings_.emplace(process.pid, before[process.pid]);
      Sighting& sighting = entry->second;
      if (!is_first || sighting.is_ours || process.pid == 0) continue;
      const std::int64_t rounds = sighting.rounds++;
      if ((rounds & (rounds - 1)) != 0 && rounds % 256 != 0) continue;
      if (!ours) ours = list();
      sighting.is_ours = std::find(ours->begin(), ours->end(), process.pid) != ours->end();
    }
  }
}

bool Account::is_among_given(std::optional<std::int64_t> number) const {
  return number && std::count(given_ids_.begin(), given_ids_.end(), std::to_string(*number)) > 0;
}

void Account::take_given(const Round& round) {
  if (round.devices.empty() || std::exchange(has_found_given_, true)) return;
  const auto is_numbered = [](const Device& device) { return device.index.has_value(); };
  const auto count =
      static_cast<size_t>(std::count_if(round.devices.begin(), round.devices.end(), is_numbered));
  for (const Device& device : round.devices) {
    // A job that is kept from the other GPUs sees only its own, and under other numbers.
    const bool is_sure = (device.index && count <= given_ids_.size()) ||
                         std::count(given_ids_.begin(), given_ids_.end(), device.uuid) > 0;
    if (!is_sure && !is_among_given(device.index)) continue;
    const bool is_in_doubt = !is_sure && device.minor && !is_among_given(device.minor);
    Held* known = find(device.uuid);
    if (known == nullptr && is_in_doubt && held_.size() >= given_ids_.size()) continue;
    Held& held = known != nullptr ? *known : hold(device);
    held.is_given = true;
    held.is_in_doubt = is_in_doubt;
  }
}

Account::Held* Account::find(const std::string& uuid) {
  const auto is_it = [&](const Held& held) { return held.use.uuid == uuid; };
  const auto found = std::find_if(held_.begin(), held_.end(), is_it);
  return found == held_.end() ? nullptr : &*found;
}

Account::Held& Account::hold(const Device& device) {
  return held_.emplace_back(Held{{device.uuid, device.name, device.total_memory}});
}

double Account::take_device(const Device& device, Nanos span) {
  Party ours;
  Party others;
  for (const Process& process : device.processes)
    (sightings_[process.pid].is_ours ? ours : others).add(process);
  Held* held = find(device.uuid);
  if (device.state == State::kLost || (held == nullptr && ours.count == 0)) return 0;
  if (held == nullptr) {
    // This may show that the scheduler goes by the numbers of the devices' files.
    const auto is_doubtful = [](const Held& each) { return each.is_in_doubt && each.use.used_rounds == 0; };
    const auto mistaken = std::find_if(held_.rbegin(), held_.rend(), is_doubtful);
    const bool is_given = is_among_given(device.minor) && mistaken != held_.rend();
    if (is_given) held_.erase(std::next(mistaken).base());
    held = &hold(device);
    held->is_given = is_given;
    held->use.untold = span;
  }

  Use& use = held->use;
  use.memory = ours.memory;
  use.peak_memory = std::max(use.peak_memory, use.memory);
  held->whole_peak = std::max(held->whole_peak, use.memory);
  use.used_rounds += ours.count > 0 ? 1 : 0;
  use.shared_rounds += others.count > 0 ? 1 : 0;
  // The device's own figure is steadier than those of its processes.
  const auto busy = ours.count > 0 && others.count == 0 && device.busy ? device.busy : ours.busy;
  if (busy) {
    use.busy += span / kAlways * std::min(*busy, kAlways);
    use.untold -= span;
  }

  double share = ours.count > 0 || held->is_given ? 1 : 0;
  if (others.count > 0) {
    const bool is_work_known = ours.busy && others.busy && *ours.busy + *others.busy > 0;
    share = is_work_known ? ratio(*ours.busy, *ours.busy + *others.busy)
                          : ratio(ours.count, ours.count + others.count);
  }
  if (counts_joules_ && device.milliwatts && device.state == State::kWhole) {
    held->watts = share * watts_of(device);
    use.joules = use.joules.value_or(0) + held->watts * to_seconds(span);
  }
  return share;
}

void Account::open_segment() {
  for (Held& held : held_) held.use.peak_memory.reset();
}

Nanos Account::held_for(Nanos now) const {
  return std::max<Nanos>(std::min(now, good_until_) - counted_to_, 0);
}

Uses Account::uses(Nanos now, bool is_whole) const {
  Uses uses{seen_};
  for (const Held& held : held_) {
    Use& use = uses.each.emplace_back(held.use);
    if (is_whole) use.peak_memory = held.whole_peak;
    if (use.joules) *use.joules += held.watts * to_seconds(held_for(now));
    if (now > good_until_) use.memory.reset();
  }
  return uses;
}

std::optional<energy::Usage> Account::energy(Nanos now) const {
  // The library is installed on many nodes that have no GPU.
  if (billing_ == Billing::kNone || (has_heard_ && !has_had_power_)) return std::nullopt;
  return energy_until(now);
}

energy::Usage Account::energy_until(Nanos now) const {
  const Nanos held = held_for(now);
  return {energy_.joules + own_watts_ * to_seconds(held),
          energy_.node_joules + node_watts_ * to_seconds(held),
          energy_.missed + std::max<Nanos>(now - counted_to_, 0) - (has_all_power_ ? held : 0)};
}

}  // namespace jobgauge::gpu
