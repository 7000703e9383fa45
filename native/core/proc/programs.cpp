#include "core/proc/programs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/os/clock.hpp"
#include "core/proc/program_name.hpp"
#include "core/proc/words.hpp"

namespace jobgauge::proc {
namespace {

using Use = Programs::Use;

constexpr std::int64_t Use::*kCounters[] = {
    &Use::cpu,          &Use::read,        &Use::written, &Use::read_in_calls, &Use::written_in_calls,
    &Use::major_faults, &Use::minor_faults};

Use use_with_reaped(const Process& process) {
  const Stat& stat = process.stat();
  const IoBytes io = process.io().value_or(IoBytes{});
  return {stat.cpu_with_reaped(),
          io.read,
          io.written,
          io.read_in_calls,
          io.written_in_calls,
          stat.own.major_faults + stat.reaped.major_faults,
          stat.minor_faults_with_reaped()};
}

Nanos times(Nanos time, double factor) { return static_cast<Nanos>(static_cast<double>(time) * factor); }

}  // namespace

void Programs::look(Nanos now, std::vector<pid_t> pids, Bytes needed) {
  meet(now, std::move(pids));
  // Parents are read first, so a child that a parent's counters include has been found gone.
  std::unordered_map<pid_t, Followed*> by_pid;
  for (Followed& each : followed_) {
    each.is_present =
        each.process.read_totals() && each.process.read_memory() && !each.process.stat().is_reaped();
    by_pid[each.process.pid()] = &each;
  }
  const Nanos cpu_before = totals_.cpu;
  for (auto each = followed_.rbegin(); each != followed_.rend(); ++each) {
    if (each->is_present) continue;
    const auto parent = by_pid.find(each->process.stat().parent);
    hand_up(*each, parent == by_pid.end() ? nullptr : parent->second, now);
  }
  const auto is_gone = [](const Followed& each) { return !each.is_present; };
  followed_.erase(std::remove_if(followed_.begin(), followed_.end(), is_gone), followed_.end());
  // A program's wall time is counted in order, so a parent tells of those that have gone before a new one is
  // settled.
  std::vector<const Process*> users;
  for (Followed& each : followed_) {
    settle(each, now);
    note_files(each, now);
    if (each.process.pid() != launcher_) users.push_back(&each.process);
  }
  peaks_.look(users, needed);
  look_at_threads(now - looked_at_.value_or(now), totals_.cpu - cpu_before);
  workers_.note_time(now - looked_at_.value_or(now));
  looked_at_ = all_alive_at_ = now;
  add_up_memory(needed);
}

std::optional<double> Programs::value(std::string_view name) const {
  if (name == "largestResidentBytes") return peaks_.largest();
  if (name == "withOneMorePeakBytes") return workers_.with_one_more_peak();
  if (const auto& [used, limit] = fullest_addresses_; limit > 0) {
    if (name == "limitedAddressBytes") return used;
    if (name == "addressLimitBytes") return limit;
  }
  if (name == "estimatedCpus") return busy_cpus_.fewest();
  if (name == "estimatedWorkers") return workers_.usual_count();
  if (name == "readInCallsBytes") return totals_.read_in_calls;
  return steps_.value(name);
}

void Programs::disown(const std::function<bool(pid_t)>& is_foreign) {
  const auto drops = [&](const Followed& each) {
    if (!is_foreign(each.process.pid())) return false;
    if (each.account != nullptr) --each.account->use.processes;
    peaks_.forget(each.process.pid());
    return true;
  };
  followed_.erase(std::remove_if(followed_.begin(), followed_.end(), drops), followed_.end());
}

std::optional<Bytes> Programs::look_at_memory(Bytes needed) {
  for (Followed& each : followed_) {
    const Bytes address_space = each.process.address_space();
    each.is_present = each.process.read_memory();
    if (each.process.address_space() != address_space && each.process.has_left_fork()) return std::nullopt;
  }
  add_up_memory(needed);
  return held();
}

bool Programs::have_files_moved() {
  return std::any_of(followed_.begin(), followed_.end(), [](Followed& each) {
    return (!each.process.may_have_mapped() || each.process.read_memory()) && each.have_files_moved();
  });
}

// The first process of all has a parent outside too, and the target ends with it.
bool Programs::has_outsiders() const {
  std::unordered_set<pid_t> parents;
  for (const Followed& each : followed_) {
    if (!each.process.stat().ignores_children) parents.insert(each.process.pid());
  }
  const auto is_outsider = [&](const Followed& each) {
    return each.process.io() && parents.count(each.process.stat().parent) == 0;
  };
  return std::count_if(followed_.begin(), followed_.end(), is_outsider) > 1;
}

bool Programs::Followed::have_files_moved() const {
  // A small tool, such as sleep, maps less than this.
  constexpr Bytes kFew = 4 * kMiB;
  return std::abs(process.status().mapped_files - mapped_files) > mapped_files / 8 + kFew;
}

void Programs::meet(Nanos now, std::vector<pid_t> pids) {
  if (launcher_ != 0 && !looked_at_) pids.push_back(launcher_);
  std::unordered_set<pid_t> known;
  for (const Followed& each : followed_) known.insert(each.process.pid());
  std::vector<Process> newcomers;
  for (const pid_t pid : pids) {
    auto process = known.insert(pid).second ? Process::open(proc_root_, pid) : std::nullopt;
    if (process && !process->stat().is_thread) newcomers.push_back(std::move(*process));
  }
  std::sort(newcomers.begin(), newcomers.end(), [](const Process& a, const Process& b) {
    return std::pair(a.stat().started_at, a.pid()) < std::pair(b.stat().started_at, b.pid());
  });

  const Nanos booted_at = now - read_clock(CLOCK_BOOTTIME);
  const bool is_baseline = !looked_at_ && !is_one_of_many_;
  for (Process& process : newcomers) {
    Followed& added = followed_.emplace_back(Followed{std::move(process)});
    const Stat& stat = added.process.stat();
    name(added, is_baseline ? now : std::min(booted_at + stat.started_at * kUserTick + kUserTick / 2, now));
    changed_at_ = now;
    const bool is_older = is_baseline && added.process.read_totals();
    peaks_.meet(added.process, is_older);
    if (!is_older) continue;
    added.seen = use_with_reaped(added.process);
    added.own_cpu = stat.own.user + stat.own.system;
    waits_.meet(added.process, added.waits);
    added.reaped_faults = stat.reaped_minor_faults;
  }
}

void Programs::name(Followed& followed, Nanos since) {
  const Stat& stat = followed.process.stat();
  // A fork that goes on to exec was no process of its parent's program.
  if (followed.account != nullptr && followed.is_fork) --followed.account->use.processes;
  followed.comm = stat.name;
  followed.is_fork = stat.is_fork;
  followed.named_at = since;
  followed.account = followed.rank = nullptr;
  if (followed.process.pid() == launcher_ || (stat.is_fork && stat.parent == launcher_ && !looked_at_))
    return;
  const std::string words = read_words(proc_root_, followed.process.memory_id(), "cmdline");
  // In the middle of an exec there are no words yet, and the process is named again at the next look.
  followed.is_fork |= words.empty() && !stat.is_dying;
  followed.account = accounts_.of_program(program_name(stat.name, words));
  if (followed.account == nullptr) return;
  ++followed.account->use.processes;
  const std::string environment = read_words(proc_root_, followed.process.memory_id(), "environ");
  followed.rank = rank_of(followed, environment);
  followed.role = Steps::role_of(stat, words, environment);
  // On a job's other nodes, the sampler is a step of its own.
  followed.role.is_for_job |= stat.name == "slurmstepd" && followed.process.pid() == getppid();
  followed.address_limits = open_file(proc_root_, followed.process.pid(), "limits")
                                .read(parse_address_limits)
                                .value_or(AddressLimits{});
}

Account* Programs::rank_of(const Followed& followed, std::string_view environment) {
  if (is_one_of_many_) return nullptr;
  const auto rank = rank_in(environment);
  if (!rank) return nullptr;
  if (!is_mpi_daemon(followed.comm)) return accounts_.of_rank(*rank);
  // A daemon can also be the child of a real task, which has started MPI by itself.
  const auto parent = Process::open(proc_root_, followed.process.stat().parent);
  Account* account = parent && parent->stat().name == "slurmstepd" ? accounts_.of_rank(*rank) : nullptr;
  if (account != nullptr) account->is_daemons = true;
  return nullptr;
}

// A scheduler's own processes go on, so the youngest stands for the job.
bool Programs::is_suspended() const {
  const auto is_running = [](const Followed& each) { return each.process.stat().state == 'R'; };
  if (!freezers_ || followed_.empty() || std::any_of(followed_.begin(), followed_.end(), is_running))
    return false;
  const Process& youngest = followed_.back().process;
  return youngest.stat().state == 'T' || freezers_->hold(youngest.pid());
}

void Programs::note_files(Followed& followed, Nanos now) {
  if (!followed.have_files_moved()) return;
  followed.mapped_files = followed.process.status().mapped_files;
  changed_at_ = files_changed_at_ = now;
}

void Programs::hand_up(Followed& child, Followed* parent, Nanos now) {
  peaks_.forget(child.process.pid());
  changed_at_ = now;
  if (child.mapped_files > 0) files_changed_at_ = now;
  const Nanos seen_at = looked_at_.value_or(now);
  const Nanos gone_at = std::max(seen_at, (all_alive_at_ + now) / 2);
  // An idle process may have gone at any time. For a busy one, its last CPU time will tell better.
  if (child.account != nullptr && child.rate < 0.5 && !child.process.stat().exited())
    child.account->note_alive(child.named_at, gone_at);
  // The last moments of a rank's first process show only in a parent that is not the rank's.
  if (child.rank != nullptr && (parent == nullptr || parent->rank != child.rank)) {
    child.rank->use.cpu += times(gone_at - seen_at, child.rate);
    child.rank->note_alive(seen_at, gone_at);
  }
  if (parent == nullptr || parent->process.stat().ignores_children) {
    ++untold_;
    return;
  }
  for (const auto counter : kCounters) parent->owed.*counter += child.seen.*counter + child.owed.*counter;
  parent->trail.inherit(child.trail);
  parent->departed.insert(parent->departed.end(), child.departed.begin(), child.departed.end());
  if (child.account != nullptr)
    parent->departed.push_back(
        {child.account, child.rate, seen_at, std::max(seen_at - child.named_at, kSecond / 2)});
}

void Programs::settle(Followed& followed, Nanos now) {
  const Process& process = followed.process;
  const Stat& stat = process.stat();
  // A process that has exited has no command line left to be named by.
  if ((stat.name != followed.comm || stat.is_fork != followed.is_fork) &&
      (!stat.is_dying || followed.is_fork)) {
    name(followed, std::max(followed.named_at, looked_at_.value_or(now)));
    changed_at_ = now;
  }
  has_io_ |= process.io().has_value();
  const bool has_reaped =
      std::exchange(followed.reaped_faults, stat.reaped_minor_faults) != stat.reaped_minor_faults;
  // Its I/O is read before its other counters, so a child can show there one look later.
  const bool can_pay = std::exchange(followed.had_reaped, has_reaped) || has_reaped;
  const Nanos own_cpu = stat.own.user + stat.own.system;
  const Nanos own_gain = own_cpu - std::exchange(followed.own_cpu, own_cpu);
  const Use before = std::exchange(followed.seen, use_with_reaped(process));
  Use gain;
  for (const auto counter : kCounters) {
    const std::int64_t whole = std::max<std::int64_t>(followed.seen.*counter - before.*counter, 0);
    const std::int64_t paid = can_pay ? std::min(whole, followed.owed.*counter) : 0;
    followed.owed.*counter -= paid;
    totals_.*counter += gain.*counter = whole - paid;
  }

  // The kernel does not keep a process's own I/O apart from its children's, so it goes to whoever was
  // busiest.
  Account* busiest =
      has_reaped ? credit_departed(followed, gain.cpu - own_gain, own_gain, now) : followed.account;
  const IoBytes io{gain.read, gain.written, gain.read_in_calls, gain.written_in_calls};
  const IoBytes uncounted =
      uncounted_io_.estimate(process.pid(), followed.trail, io, busiest == followed.account);
  uncounted_ += uncounted;
  if (busiest != nullptr) {
    busiest->use.read += gain.read + uncounted.read;
    busiest->use.written += gain.written + uncounted.written;
  }
  const Nanos since = std::max(followed.named_at, looked_at_.value_or(0));
  const double measured =
      static_cast<double>(own_gain) / static_cast<double>(std::max(now - since, 2 * kUserTick));
  followed.rate = std::max(measured, stat.state == 'R' ? 1.0 : 0.0);
  followed.has_used_disk = gain.read + gain.written + uncounted.read + uncounted.written > 0;
  if (Account* account = followed.account; account != nullptr) {
    account->use.cpu += own_gain;
    if (!stat.exited()) account->note_alive(followed.named_at, now);
  }
  if (Account* rank = followed.rank; rank != nullptr) {
    rank->use.cpu += gain.cpu;
    if (!stat.exited()) rank->note_alive(followed.named_at, now);
    if (own_cpu >= rank->namesake_cpu) rank->use.name = followed.account->use.name;
    rank->namesake_cpu = std::max(rank->namesake_cpu, own_cpu);
  }
}

// Shares out `cpu`, which the parent's children used unseen. Returns the account that has used the most since
// the last look, which is the parent's own or a child's, or null if it was children that were never seen.
Account* Programs::credit_departed(Followed& parent, Nanos cpu, Nanos own_cpu, Nanos now) {
  const auto likely = [now](const Departed& child) {
    return times(std::min(now - child.seen_at, child.longest), child.rate) + kUserTick;
  };
  Nanos all_likely = 0;
  for (const Departed& child : parent.departed) all_likely += likely(child);
  const Nanos credited = std::clamp<Nanos>(cpu, 0, all_likely);
  Nanos most = std::max(own_cpu, cpu - credited);
  Account* busiest = own_cpu > cpu - credited ? parent.account : nullptr;
  for (const Departed& child : std::exchange(parent.departed, {})) {
    const Nanos share = times(credited, static_cast<double>(likely(child)) / static_cast<double>(all_likely));
    Account& account = *child.account;
    account.use.cpu += share;
    if (share >= most) busiest = &account;
    most = std::max(most, share);
    if (child.rate < 0.5) continue;
    account.note_alive(child.seen_at, std::min(child.seen_at + times(share, 1 / child.rate), now));
  }
  return busiest;
}

void Programs::look_at_threads(Nanos interval, Nanos cpu) {
  for (Followed& each : followed_) {
    if (each.process.pid() == launcher_) continue;
    const bool has_run = each.rate > 0;
    if (has_run) {
      for (const Process::Thread& thread : each.process.threads()) busy_cpus_.look_at(thread.stat);
    }
    if (!is_one_of_many_) waits_.look_at(each.process, each.waits, has_run, each.has_used_disk);
  }
  busy_cpus_.end_look(interval, cpu);
  if (!is_one_of_many_) waits_.end_look(interval, cpu, is_suspended());
}

void Programs::add_up_memory(Bytes needed) {
  accounts_.clear_memory();
  bool is_any_exiting = false;
  std::vector<Workers::Member> members;
  for (Followed& each : followed_) {
    if (!each.is_present) continue;
    is_any_exiting |= each.process.stat().is_dying && !each.process.stat().exited();
    if (each.account != nullptr) each.account->add_memory(each.process);
    if (each.rank != nullptr) each.rank->add_memory(each.process);
    fullest_addresses_.raise(each.address_limits.fullest(each.process.status()));
    if (each.process.stat().is_dying) continue;
    members.push_back(
        look_at_worker(each.process, each.role.is_for_job ? nullptr : each.account, each.bursts));
    members.back().busy = each.rate;
    steps_.look_at(each.process, each.role);
  }
  steps_.end_look();
  accounts_.share_out(needed, is_any_exiting);
  // The target is still billed for what such a process no longer shows.
  workers_.look(std::move(members), is_any_exiting ? 0 : needed);
}

}  // namespace jobgauge::proc
