#include "core/proc/accounts.hpp"

#include <algorithm>

namespace jobgauge::proc {

void Account::note_alive(Nanos since, Nanos now) {
  use.wall += std::max<Nanos>(now - std::max(alive_until, since), 0);
  alive_until = std::max(alive_until, now);
}

// A program's processes mostly map the same shared memory.
void Account::add_memory(const Process& process) {
  heap += process.own_heap() + process.status().in_kernel;
  shared = std::max(shared, process.shared() + process.status().locked_files);
}

Account* Accounts::of_program(const std::string& name) {
  if (programs_.size() == kMost && programs_.count(name) == 0) return nullptr;
  Account& account = programs_[name];
  account.use.name = name;
  return &account;
}

Account* Accounts::of_rank(const Rank& rank) {
  return ranks_.size() == kMost && ranks_.count(rank) == 0 ? nullptr : &ranks_[rank];
}

void Accounts::clear_memory() {
  for_each([](Account& account) { account.heap = account.shared = 0; });
}

void Accounts::share_out(Bytes needed, bool is_any_exiting) {
  held_ = 0;
  for (const auto& [name, account] : programs_) held_ += account.heap + account.shared;
  needed_ = needed;
  // A process that exits shows no memory at once, while the target is still billed for it.
  const bool is_whole = !is_any_exiting || held_ >= needed - needed / 10;
  const bool is_peak = is_whole && needed > highest_needed_;
  const bool is_recent_peak = is_whole && needed >= highest_recently_;
  if (is_peak) highest_needed_ = needed;
  if (is_recent_peak) highest_recently_ = needed;
  // Together the programs cannot hold more than the target does.
  const double scale = held_ > needed ? static_cast<double>(needed) / static_cast<double>(held_) : 1;
  for_each([&](Account& account) {
    const Bytes bytes = account.heap + account.shared;
    const auto share = static_cast<Bytes>(static_cast<double>(bytes) * scale);
    account.use.peak_needed = std::max(account.use.peak_needed, std::min(bytes, needed));
    if (is_peak) account.use.at_peak = share;
    if (is_recent_peak) account.use.recent = share;
  });
}

Breakdown Accounts::take_breakdown() {
  Breakdown breakdown;
  // Until the next look, what was last seen is the recent peak.
  const auto take = [](Account& account) {
    ProgramUse use = account.use;
    account.use.recent = account.heap + account.shared;
    return use;
  };
  for (auto& [name, account] : programs_) {
    if (account.use.processes > 0) breakdown.programs.push_back(take(account));
  }
  for (auto& [rank, account] : ranks_) {
    if (!account.is_daemons) breakdown.ranks.push_back({rank.first, rank.second, take(account)});
  }
  highest_recently_ = needed_;
  return breakdown;
}

}  // namespace jobgauge::proc
