#include "core/cgroup/group.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/os/folder.hpp"

namespace jobgauge::cgroup {
namespace {

bool host_has_swap() {
  struct sysinfo host {};
  return sysinfo(&host) != 0 || host.totalswap > 0;
}

// The size by which peaks are compared. The kernel's share counts half: on v1 it is a difference of two
// readings, and is inflated when a heap is freed between them.
Bytes size_for_peak(const MemoryKinds& kinds) {
  return kinds.heap + kinds.shared + kinds.swapped + kinds.kernel / 2;
}

}  // namespace

std::unique_ptr<Group> Group::open(int parent_folder, const char* name, Version version) {
  Descriptor folder = open_folder(parent_folder, name);
  if (is_table_nearly_full(folder)) {
    folder.close();
    errno = EMFILE;
  }
  if (!folder) return nullptr;
  auto group = std::make_unique<Group>(std::move(folder), name, version, parent_folder == AT_FDCWD);
  if (group->usage_file_ && group->stat_file_) return group;
  const int reason = errno;
  group.reset();
  errno = reason;
  return nullptr;
}

Group::Group(Descriptor folder, std::string name, Version version, bool is_root)
    : limit(folder.get(), version),
      version_(version),
      folder_(std::move(folder)),
      name_(std::move(name)),
      parser_(version),
      usage_file_(folder_.get(), file_names(version).usage, is_root),
      stat_file_(folder_.get(), "memory.stat"),
      oom_file_(folder_.get(), file_names(version).oom_events) {
  if (version == Version::kV2 && host_has_swap())
    swap_file_ = ControlFile(folder_.get(), "memory.swap.current");
}

bool Group::read_usage() {
  errno = 0;
  const auto usage = usage_file_.read_number();
  if (!usage && lacked_descriptor()) return true;
  is_moving_ = usage != usage_;
  usage_ = usage.value_or(usage_);
  top_since_stat_ = std::max(top_since_stat_, usage_);
  is_removed_ = !usage;
  return !is_removed_;
}

bool Group::read_stat() {
  errno = 0;
  const auto stat = stat_file_.read([this](std::string_view text) { return parser_.parse(text); });
  if (!stat) return lacked_descriptor();
  moved_with_usage_ = std::abs(stat->resident - stat_.resident + usage_fall()) < std::abs(usage_fall()) / 2;
  note_unreported(*stat);
  stat_ = *stat;
  is_settling_ = usage_ != usage_at_stat_;
  usage_at_stat_ = top_since_stat_ = usage_;
  if (const auto swap = swap_file_.read_number())
    stat_.swapped = std::max<Bytes>(*swap - stat_.swap_cached, 0);
  raise_peak(kinds());
  return true;
}

void Group::raise_peak(const MemoryKinds& latest) {
  if (size_for_peak(latest) <= size_for_peak(kinds_at_peak_)) return;
  Bytes most = kMiB / 2;
  for (const MemoryKind kind : {&MemoryKinds::heap, &MemoryKinds::shared, &MemoryKinds::kernel}) {
    if (const Bytes rise = latest.*kind - kinds_at_peak_.*kind; rise > most) {
      most = rise;
      rising_kind_ = kind;
    }
  }
  kinds_at_peak_ = latest;
}

// A job that streams files is given more room than the lag can hide, so its usage is not taken for needed.
void Group::note_unreported(const MemoryStat& latest) {
  const Bytes resident_change = std::abs(latest.resident - stat_.resident);
  const Bytes cache_change = std::abs(latest.cache - stat_.cache);
  if (resident_change + cache_change > 0 || usage_at_stat_ < 0) {
    is_streaming_ = usage_at_stat_ >= 0 && cache_change > std::max(resident_change, 16 * kMiB);
    usage_at_change_ = usage_;
  }
  unreported_ = is_streaming_ ? 0 : std::max<Bytes>(usage_ - usage_at_change_, 0);
}

MemoryKinds Group::kinds() const {
  // v1 does not report kernel memory, but at a limit it is all that usage has besides heap and files.
  const Bytes whole = version_ == Version::kV1 ? usage_at_stat_ - stat_.cache : stat_.resident;
  return {stat_.heap, stat_.shared, std::max<Bytes>(whole - stat_.heap - stat_.shared, 0), stat_.swapped};
}

std::int64_t Group::read_oom_kills() {
  const auto kills = oom_file_.read_field("oom_kill");
  if (!kills) return 0;
  // The kernel counts a kill before the victim's memory is freed.
  if (kills == oom_kills_) kinds_at_peak_ = kinds();
  return *kills - std::exchange(oom_kills_, kills).value_or(0);
}

bool Group::subfolders_changed() {
  struct stat status {};
  if (fstat(folder_.get(), &status) != 0) return true;
  return std::exchange(links_, status.st_nlink) != status.st_nlink;
}

}  // namespace jobgauge::cgroup
