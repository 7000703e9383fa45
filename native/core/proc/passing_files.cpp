#include "core/proc/passing_files.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "core/os/allowance.hpp"
#include "core/proc/io.hpp"

namespace jobgauge::proc {
namespace {

constexpr Nanos kLongestSpell = 400 * kMillisecond;
constexpr Nanos kShortestPause = 4 * kMillisecond;
// A file that the job has written this lately is a temporary one.
constexpr Nanos kFreshFor = 10 * kSecond;

Bytes read_from_cache(int proc_root, const std::vector<pid_t>& pids) {
  Bytes sum = 0;
  for (const pid_t pid : pids)
    sum += open_file(proc_root, pid, "io").read(parse_reads).value_or(Reads{}).from_cache;
  return sum;
}

// /proc/meminfo has the line "Cached:  9216 kB".
Bytes read_host_cache(int proc_root) {
  const auto parse = [](std::string_view text) { return find_field(text, "Cached", ':'); };
  return CounterFile(proc_root, "meminfo").read(parse).value_or(0) * kKiB;
}

}  // namespace

bool PassingFiles::update(Nanos now, int proc_root) {
  auto spell = spell_.take(now);
  if (spell) {
    for (const FileInUse& file : spell->opened) census_.sight(file.id, file.size);
    left_open_ = std::move(spell->left_open);
    host_cache_ = spell->host_cache;
    // One fast spell may have run on from a program's start into its large input, so the slower of two
    // counts.
    if (const double rate = spell->bytes_per_nanosecond; rate > 0) {
      const double slower = std::min(rate, std::exchange(bytes_per_nanosecond_, rate));
      read_ += static_cast<Bytes>(slower * static_cast<double>(now - read_until_));
    }
  }
  if (spell || (pids_.empty() && !spell_.is_running())) read_until_ = now;

  static std::atomic<Nanos> next_spell_at = 0;
  if (!pids_.empty() && spell_.may_start(now) && now >= next_spell_at) {
    spell_length_ = std::min(2 * spell_length_, kLongestSpell);
    next_spell_at = now + spell_length_;
    spell_.start(now, "jobgauge-census", proc_root,
                 [plan = Plan{pids_, left_open_, spell_length_, created_at_}](
                     int root, const auto& abandoned) { return watch(root, plan, abandoned); });
  }
  return spell.has_value();
}

void PassingFiles::estimate(const std::function<bool(const FileId&)>& counted) {
  const auto [least, most] = census_.estimate(read_, counted);
  // What is read from the cache again must have room in it.
  sure_ = std::max(sure_, std::min(least, host_cache_));
  bytes_ = std::max(sure_, std::min(most, host_cache_));
}

PassingFiles::Spell PassingFiles::watch(int proc_root, const Plan& plan, const std::atomic<bool>& abandoned) {
  const Bytes read_before = read_from_cache(proc_root, plan.pids);
  const Nanos began_at = monotonic_now();
  const Nanos fresh_since = std::max(plan.created_at, read_clock(CLOCK_REALTIME) - kFreshFor);

  Spell spell;
  std::set<FileId> open = plan.open;
  const auto look = [&] {
    const std::set<FileId> before = std::exchange(open, {});
    for (const pid_t pid : plan.pids) {
      for_each_file_in_use(proc_root, pid, [&](const char* /*name*/, const FileInUse& file) {
        const bool is_new = open.insert(file.id).second && before.count(file.id) == 0;
        if (is_new && file.modified_at <= fresh_since) spell.opened.push_back(file);
      });
    }
  };
  while (!abandoned && monotonic_now() - began_at < plan.length) {
    const Nanos pause = std::clamp(100 * cost_of(look), kShortestPause, plan.length);
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause));
  }

  const Bytes read = spell.opened.empty() ? 0 : read_from_cache(proc_root, plan.pids) - read_before;
  spell.bytes_per_nanosecond = static_cast<double>(read) / static_cast<double>(monotonic_now() - began_at);
  spell.left_open = std::move(open);
  spell.host_cache = read_host_cache(proc_root);
  return spell;
}

}  // namespace jobgauge::proc
