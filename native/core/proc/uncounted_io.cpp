#include "core/proc/uncounted_io.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "core/proc/mounts.hpp"
#include "core/proc/open_files.hpp"
#include "core/proc/path.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

// Lustre counts some of its reads, but what it reads ahead in the background is billed to a kernel thread.
constexpr std::string_view kUncountedTypes[] = {"fuse",  "fuseblk", "virtiofs", "gpfs",   "beegfs",
                                                "panfs", "pvfs2",   "wekafs",   "lustre", "dvs"};

bool is_uncounted(std::string_view type) {
  return std::find(std::begin(kUncountedTypes), std::end(kUncountedTypes), type) != std::end(kUncountedTypes);
}

// Less than this between two looks is not worth reading the descriptors for.
constexpr Bytes kTrickle = 64 << 10;

}  // namespace

Bytes UncountedIo::Split::part_of(Bytes bytes) const { return part == 0 ? 0 : share_of(bytes, part, whole); }

void UncountedIo::Trail::inherit(const Trail& child) {
  for (size_t direction = 0; direction < own.size(); ++direction) {
    of_departed[direction].whole += child.own[direction].whole + child.of_departed[direction].whole;
    of_departed[direction].part += child.own[direction].part + child.of_departed[direction].part;
  }
}

IoBytes UncountedIo::estimate(pid_t pid, Trail& trail, const IoBytes& gain, bool is_mostly_its_own) {
  const std::array<Bytes, 2> moved{std::max<Bytes>(gain.read_in_calls - gain.read, 0),
                                   std::max<Bytes>(gain.written_in_calls - gain.written, 0)};
  // A call counts only once it has ended, and cp copies a file in one. So the descriptors are read at the
  // second look, the fourth, the eighth and so on, whatever the process has done.
  ++trail.looks;
  const bool is_due = trail.looks > 1 && (trail.looks & (trail.looks - 1)) == 0;
  if (is_due || std::max(moved[0], moved[1]) >= kTrickle) {
    const std::vector<OpenFile> before = std::exchange(trail.files, open_files(pid));
    for (const size_t direction : {0, 1}) {
      const Evidence evidence = compare(pid, before, trail.files, direction == 0 ? O_RDONLY : O_WRONLY);
      const Bytes whole = std::max<Bytes>(moved[direction], 1);
      Split& own = trail.own[direction];
      const Bytes part = std::max(evidence.advance, evidence.has_closed_one ? own.part_of(whole) : 0);
      // This also covers pread and pwrite, which move no offset.
      const bool is_all = is_mostly_its_own && evidence.has_no_other_use;
      own = {whole, is_all ? whole : std::min(part, whole)};
    }
  }
  const auto departed = std::exchange(trail.of_departed, {});
  const auto part = [&](size_t direction) {
    return std::max(trail.own[direction].part_of(moved[direction]),
                    departed[direction].part_of(moved[direction]));
  };
  return {part(0), part(1)};
}

UncountedIo::Evidence UncountedIo::compare(pid_t pid, const std::vector<OpenFile>& before,
                                           const std::vector<OpenFile>& files, int access) {
  const auto has_access = [access](const OpenFile& file) {
    return file.access == access || file.access == O_RDWR;
  };
  std::map<int, OpenFile> closed;
  for (const OpenFile& file : before) {
    if (has_access(file)) closed[file.number] = file;
  }
  Evidence evidence;
  bool has_own = false;
  bool has_other = false;
  for (const OpenFile& file : files) {
    if (!has_access(file)) continue;
    Bytes step = file.offset;
    if (const auto same = closed.find(file.number);
        same != closed.end() && same->second.mount == file.mount && same->second.offset <= step) {
      step -= same->second.offset;
      closed.erase(same);
    }
    if (const Mount mount = kind_of(file, pid); mount == Mount::kUncounted) {
      evidence.advance += step;
      has_own |= file.number > STDERR_FILENO;
    } else {
      has_other |= mount == Mount::kPipesOrSockets || step > 0;
    }
  }
  evidence.has_no_other_use = has_own && !has_other;
  for (const auto& [number, file] : closed)
    evidence.has_closed_one |= kind_of(file, pid) == Mount::kUncounted;
  return evidence;
}

// Standard error is left out. It is usually the job's log, whose offset every other process moves too.
std::vector<UncountedIo::OpenFile> UncountedIo::open_files(pid_t pid) const {
  constexpr size_t kMostFiles = 256;
  // The bound keeps sums from overflowing. The offset of a folder or of a device can be any number.
  constexpr Bytes kLargest = Bytes{1} << 50;
  std::vector<OpenFile> files;
  for_each_entry(proc_root_, Path(pid, "fdinfo").c_str(), DT_REG, [&](int folder, const char* name) {
    const auto number = parse_number(name);
    if (!number || number == STDERR_FILENO || files.size() == kMostFiles) return;
    const auto position = CounterFile(folder, name).read(parse_position);
    if (position && position->offset < kLargest)
      files.push_back(
          {static_cast<int>(*number), position->mount, position->flags & O_ACCMODE, position->offset});
  });
  return files;
}

UncountedIo::Mount UncountedIo::kind_of(const OpenFile& file, pid_t pid) {
  if (const auto known = mounts_.find(file.mount); known != mounts_.end()) return known->second;
  // The link of a pipe is like "pipe:[9030443]".
  char first = 0;
  const Path link(pid, ("fd/" + std::to_string(file.number)).c_str());
  if (readlinkat(proc_root_, link.c_str(), &first, 1) != 1) return Mount::kOther;
  if (first != '/')
    return mounts_[file.mount] = first == 'p' || first == 's' ? Mount::kPipesOrSockets : Mount::kOther;
  std::optional<Mount> kind;
  // A file that a container has inherited is on a mount that only jobgauge's namespace lists.
  for (const pid_t viewer : {pid, getpid()}) {
    const bool has_table = for_each_mount(proc_root_, viewer, [&](const MountEntry& mount) {
      if (mount.id == file.mount) kind = is_uncounted(mount.type) ? Mount::kUncounted : Mount::kOther;
    });
    // The process has gone, and the next one that has this mount may tell.
    if (!has_table) return Mount::kOther;
    if (kind) break;
  }
  return mounts_[file.mount] = kind.value_or(Mount::kOther);
}

}  // namespace jobgauge::proc
