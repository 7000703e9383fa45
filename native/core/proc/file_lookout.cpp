#include "core/proc/file_lookout.hpp"

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "core/os/allowance.hpp"
#include "core/proc/discovery.hpp"
#include "core/proc/io.hpp"
#include "core/proc/mapped_pieces.hpp"

namespace jobgauge::proc {
namespace {

constexpr Nanos kLongestTurn = 60 * kSecond;
constexpr Nanos kLongestPause = 5 * kSecond;
constexpr Nanos kFirstCost = 150 * kMillisecond;
// No more folders are listed once either of these has been reached.
constexpr size_t kMostFolders = 4096;
constexpr std::int64_t kMostEntries = 2'000'000;
constexpr size_t kMostInUse = 65536;
constexpr Bytes kMuchGone = kMiB;
// A file that the job has written this lately is a temporary one.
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

std::optional<FileLookout::News> FileLookout::take(size_t least) {
  const std::lock_guard lock(mutex_);
  return news_.opened.size() >= least ? std::optional(std::exchange(news_, {})) : std::nullopt;
}

void FileLookout::watch(int proc_root, const std::atomic<bool>& abandoned) {
  ++at_once_;
  const Nanos began_at = monotonic_now();
  std::minstd_rand random(began_at);
  if (sought_ == Sought::kOpenFiles) count_ = count_reads(proc_root, pids());
  looks_since_count_ = 0;
  Nanos pause = 0;
  while (!abandoned && monotonic_now() - began_at < kLongestTurn) {
    const std::vector<pid_t> followed = pids();
    if (followed.empty()) break;
    Nanos cost = cost_of([&] {
      std::this_thread::sleep_for(
          std::chrono::nanoseconds(std::uniform_int_distribution<Nanos>(0, 2 * pause)(random)));
      look(proc_root, followed);
    });
    cost -= std::exchange(listing_cost_, 0);
    // Most jobs map no data at all, and a few looks show that.
    const bool is_promising = sought_ == Sought::kOpenFiles || gone_ == kMuchGone || cost_ < kFirstCost / 30;
    const bool is_eager = is_promising && cost_ < kFirstCost;
    if (is_eager) cost_ += cost;
    pause = std::min(cost * std::max(is_eager ? 50 : 1000, 100 * (at_once_ - 1)), kLongestPause);
  }
  --at_once_;
}

void FileLookout::look(int proc_root, const std::vector<pid_t>& pids) {
  const Nanos fresh_since = std::max(created_at_, read_clock(CLOCK_REALTIME) - kFreshFor);
  const std::map<PieceId, Bytes> before = std::exchange(in_use_, {});
  std::vector<Sighting> opened;
  for (const pid_t pid : with_new_descendants(proc_root, pids)) {
    const auto note = [&](const FileInUse& file) {
      const PieceId id{file.id, file.piece};
      const bool is_new =
          in_use_.size() < kMostInUse && in_use_.emplace(id, file.size).second && before.count(id) == 0;
      if (is_new && file.modified_at <= fresh_since) opened.push_back(sighting_of(proc_root, pid, file));
    };
    if (sought_ == Sought::kMappedPieces)
      for_each_mapped_piece(proc_root, pid, note);
    else
      for_each_file_in_use(proc_root, pid, [&](const char* /*name*/, const FileInUse& file) { note(file); });
  }
  if (sought_ == Sought::kMappedPieces) note_gone(before);
  ++looks_since_count_;
  if (opened.empty()) return;
  const bool counts = sought_ == Sought::kOpenFiles && looks_since_count_ >= 16;
  const Bytes read = counts ? read_since_count(proc_root, pids) : 0;
  const std::lock_guard lock(mutex_);
  news_.opened.insert(news_.opened.end(), opened.begin(), opened.end());
  news_.read += read;
}

void FileLookout::note_gone(const std::map<PieceId, Bytes>& before) {
  for (const auto& [id, size] : before) {
    if (in_use_.count(id) != 0) continue;
    gone_ = std::min(gone_ + size, kMuchGone);
    if (have_gone_.size() < kMostInUse) have_gone_.insert(id.first);
  }
  Bytes at_once = 0;
  for (const auto& [id, size] : in_use_) at_once += have_gone_.count(id.first) != 0 ? size : 0;
  most_at_once_ = std::max<Bytes>(most_at_once_, at_once);
}

// A script may start a process for each file, which is gone before any list has it. Asking every thread for
// its children is dear, so it is done ever more rarely while it finds none.
std::vector<pid_t> FileLookout::with_new_descendants(int proc_root, std::vector<pid_t> pids) {
  const unsigned looks = ++looks_without_new_;
  if ((looks & (looks - 1)) == 0 || looks % 32 == 0) {
    std::set<pid_t> known(pids.begin(), pids.end());
    descendants_.clear();
    for (std::vector<pid_t> parents = pids; !parents.empty();) {
      const pid_t parent = parents.back();
      parents.pop_back();
      for_each_child(proc_root, parent, [&](pid_t child) {
        if (child == getpid() || !known.insert(child).second) return;
        parents.push_back(child);
        descendants_.push_back(child);
        looks_without_new_ = 0;
      });
    }
  }
  // The youngest come first, as they may soon be gone.
  pids.insert(pids.begin(), descendants_.rbegin(), descendants_.rend());
  return pids;
}

Sighting FileLookout::sighting_of(int proc_root, pid_t pid, const FileInUse& file) {
  const std::string_view path = file.path.substr(0, file.path.rfind('/') + 1);
  const size_t folder = std::hash<std::string_view>()(path);
  if (folders_.count(folder) == 0 && folders_.size() < kMostFolders && entries_ < kMostEntries) {
    std::int64_t entries = 0;
    const std::string in_root = Path(pid, "root").c_str() + std::string(path);
    listing_cost_ += cost_of([&] {
      for_each_entry(proc_root, in_root.c_str(), std::nullopt,
                     [&](int /*folder*/, const char* /*name*/) { ++entries; });
    });
    entries_ += entries;
    folders_[folder] = entries > 0 ? std::optional(entries) : std::nullopt;
  }
  const auto known = folders_.find(folder);
  return {file.id,    file.size,      folder, known == folders_.end() ? std::nullopt : known->second,
          file.piece, file.whole_size};
}

FileLookout::Count FileLookout::count_reads(int proc_root, const std::vector<pid_t>& pids) {
  Count count{monotonic_now()};
  for (const pid_t pid : pids)
    count.from_cache += open_file(proc_root, pid, "io").read(parse_reads).value_or(Reads{}).from_cache;
  return count;
}

// What was read in a long wait for a sighting was mostly from something else. So was that of one fast
// stretch, which may have run on from a program's start into its large input.
Bytes FileLookout::read_since_count(int proc_root, const std::vector<pid_t>& pids) {
  const Count before = std::exchange(count_, count_reads(proc_root, pids));
  const auto time = static_cast<double>(count_.at - before.at);
  const double rate = static_cast<double>(std::max<Bytes>(count_.from_cache - before.from_cache, 0)) / time;
  const double share = std::min(128.0 / std::exchange(looks_since_count_, 0), 1.0);
  return static_cast<Bytes>(share * time * std::min(rate, std::exchange(bytes_per_nanosecond_, rate)));
}

}  // namespace jobgauge::proc
