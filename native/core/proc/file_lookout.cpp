#include "core/proc/file_lookout.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "core/os/allowance.hpp"
#include "core/proc/new_descendants.hpp"

namespace jobgauge::proc {
namespace {

constexpr Nanos kFreshFor = 10 * kSecond;

}  // namespace

void FileLookout::follow(std::vector<pid_t> pids) {
  const std::lock_guard lock(mutex_);
  pids_ = std::move(pids);
}

std::vector<pid_t> FileLookout::pids() {
  const std::lock_guard lock(mutex_);
  return pids_;
}

std::vector<Sighting> FileLookout::take(size_t least) {
  const std::lock_guard lock(mutex_);
  return sightings_.size() >= least ? std::exchange(sightings_, {}) : std::vector<Sighting>();
}

void FileLookout::watch(int proc_root, const Abandonment& abandoned) {
  ++at_once_;
  const Nanos began_at = monotonic_now();
  std::minstd_rand random(began_at);
  NewDescendants descendants(proc_root);
  search_->resume(proc_root, descendants.with(pids()));
  Nanos pause = 0;
  while (!abandoned && monotonic_now() - began_at < LookoutPace::kLongestTurn) {
    const std::vector<pid_t> followed = pids();
    if (followed.empty()) break;
    const Nanos cost = cost_of([&] {
      abandoned.sleep_for(std::uniform_int_distribution<Nanos>(0, 2 * pause)(random));
      if (abandoned) return;
      const std::vector<pid_t> all = descendants.with(followed);
      descendants.note_other_work(cost_of([&] { look(proc_root, all); }));
    });
    pause = pace_.pause_after(cost - std::exchange(listing_cost_, 0), search_->is_promising(), at_once_);
  }
  --at_once_;
}

void FileLookout::look(int proc_root, const std::vector<pid_t>& pids) {
  const FileSearch::InUse before = std::exchange(in_use_, {});
  std::vector<Sighting> news;
  for (const pid_t pid : pids) {
    search_->for_each(proc_root, pid, [&](const FileInUse& file) {
      const PieceId id{file.id, file.piece};
      if (in_use_.size() < FileSearch::kMostInUse && in_use_.emplace(id, file.size).second &&
          before.count(id) == 0)
        news.push_back(sighting_of(proc_root, pid, file));
    });
  }
  const bool has_news =
      std::any_of(news.begin(), news.end(), [](const Sighting& each) { return !each.is_fresh; });
  search_->note({proc_root, pids, before, in_use_, has_news});
  const std::lock_guard lock(mutex_);
  sightings_.insert(sightings_.end(), news.begin(), news.end());
}

Sighting FileLookout::sighting_of(int proc_root, pid_t pid, const FileInUse& file) {
  const bool has_parts = file.descriptor && file.size >= kMiB;
  const Bytes offset = has_parts ? position_of(proc_root, pid, *file.descriptor).offset : 0;
  const bool is_written = file.modified_at > created_at_;
  FolderSizes::Folder folder;
  listing_cost_ += cost_of([&] { folder = folders_.around(proc_root, pid, file.path, is_written); });
  const bool is_fresh = is_written && file.modified_at > read_clock(CLOCK_REALTIME) - kFreshFor;
  return {file.id,         file.size,        folder.number, folder.entries, file.piece,
          file.whole_size, file.modified_at, is_fresh,      offset};
}

}  // namespace jobgauge::proc
