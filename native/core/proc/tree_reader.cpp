#include "core/proc/tree_reader.hpp"

#include <algorithm>
#include <cerrno>

#include "core/os/error.hpp"
#include "core/proc/own_helpers.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {
namespace {

constexpr Nanos kTotalsPeriod = 50 * kMillisecond;
// A backstop: new pids are normally noticed on the next tick.
constexpr Nanos kSearchPeriod = 250 * kMillisecond;

Usage larger(const Usage& a, const Usage& b) {
  const Usage& cpu = a.user + a.system >= b.user + b.system ? a : b;
  return {cpu.user, cpu.system, std::max(a.major_faults, b.major_faults)};
}

}  // namespace

TreeReader::TreeReader(const TreeSpec& spec)
    : proc_root_(root_at(spec.proc_root)),
      root_(spec.root),
      lists_children_(lists_children(proc_root_)),
      known_(spec.excluded.begin(), spec.excluded.end()),
      excluded_(spec.excluded),
      new_pids_(proc_root_),
      shared_pages_(proc_root_),
      survey_(proc_root_),
      unseen_shared_(proc_root_) {
  auto root = Process::open(proc_root_, root_);
  if (!root) throw_errno("cannot read process " + std::to_string(root_), errno == ENOENT ? ESRCH : errno);
  known_.insert(root_);
  if (spec.root_is_launcher) {
    launcher_ = std::move(root);
  } else {
    members_.push_back(std::move(*root));
  }
  search();
  for (const Process& member : members_) departed_ += member.stat().reaped;
}

bool TreeReader::read(Nanos now, Depth depth) {
  const bool exact = depth == Depth::kExact;
  read_members();
  const bool kept_up = new_pids_.offer([this](pid_t pid) { return consider(pid); });
  may_lack_members_ |= !new_pids_.has_seen_all();
  if (!kept_up || (exact && may_lack_members_) || now - searched_at_ >= kSearchPeriod) {
    search();
    may_lack_members_ = false;
    searched_at_ = now;
  }
  const bool totals_due = exact || now - reading_.cpu_read_at >= kTotalsPeriod;
  const bool present = launcher_ ? !totals_due || (launcher_->read_totals() && !launcher_->stat().exited())
                                 : root_is_running();
  if (totals_due || !present) add_up_totals(now);
  if (present) add_up_memory(now, exact);
  return present;
}

bool TreeReader::root_is_running() const {
  return !members_.empty() && members_.front().pid() == root_ && !members_.front().stat().exited();
}

std::optional<double> TreeReader::value(std::string_view name) const {
  if (name == "workingFileBytes") return survey_.working_files();
  if (name == "unseenSharedBytes") return unseen_shared_.bytes();
  if (name == "unseenCpuSeconds") return to_seconds(unwaited_ * kTotalsPeriod);
  if (name == "truncated") return reading_.truncated;
  if (name == "majorFaults") return major_faults_;
  if (io_ && name == "readBytes") return io_->read;
  if (io_ && name == "writeBytes") return io_->written;
  return survey_.value(name);
}

std::vector<pid_t> TreeReader::processes() const {
  std::vector<pid_t> pids;
  pids.reserve(members_.size());
  for (const Process& member : members_) pids.push_back(member.memory_id());
  return pids;
}

void TreeReader::include(pid_t pid) {
  if (known_.count(pid) != 0) return;
  adopt(pid);
  if (members_.empty() || members_.back().pid() != pid) return;
  members_.back().is_reaped_outside = true;
  // It may have children already.
  searched_at_ = 0;
}

bool TreeReader::is_excluded(pid_t pid) const {
  return std::find(excluded_.begin(), excluded_.end(), pid) != excluded_.end();
}

// A helper can start at any time, and can be seen a moment before it has been declared. So it is asked for at
// each reading. Its children follow it in the list.
bool TreeReader::is_ours(const Process& process) const {
  if (process.pid() == root_) return false;
  if (process.stat().parent != own_pid_) return is_excluded(process.stat().parent);
  const std::vector<pid_t> helpers = OwnHelper::all();
  return std::find(helpers.begin(), helpers.end(), process.pid()) != helpers.end();
}

void TreeReader::read_members() {
  size_t kept = 0;
  for (Process& member : members_) {
    if (is_ours(member)) {
      excluded_.push_back(member.pid());
      continue;
    }
    const Bytes held = member.anonymous() - member.inherited;
    const bool present = member.read_memory();
    reading_.truncated |= lacked_descriptor();
    if (held > 0 && (!present || member.anonymous() == 0))
      SharedPages::hand_down(member.pid(), held, members_);
    if (!present) {
      note_departure(member);
    } else if (Process& slot = members_[kept++]; &slot != &member) {
      std::swap(slot, member);
    }
  }
  members_.erase(members_.begin() + static_cast<std::ptrdiff_t>(kept), members_.end());
}

void TreeReader::note_departure(const Process& member) {
  known_.erase(member.pid());
  survey_.note_change();
  departed_ += member.stat().own;
  if (member.is_reaped_outside) {
    reaped_outside_ += member.stat().own;
    reaped_outside_ += member.stat().reaped;
    io_outside_ += member.io().value_or(IoBytes{});
  }
  const auto is_careless_parent = [&](const Process& each) {
    return each.pid() == member.stat().parent && each.stat().ignores_children;
  };
  if (std::any_of(members_.begin(), members_.end(), is_careless_parent)) ++unwaited_;
}

void TreeReader::search() {
  if (!lists_children_) {
    for_each_process(proc_root_, [this](pid_t pid) { consider(pid); });
    return;
  }
  const PidVisitor adopt_child = [this](pid_t child) { adopt(child); };
  if (launcher_) for_each_child(proc_root_, root_, adopt_child);
  // NOLINTNEXTLINE(modernize-loop-convert): adopting appends to the list.
  for (size_t index = 0; index < members_.size(); ++index) {
    for_each_child(proc_root_, members_[index].pid(), adopt_child);
  }
}

// Adopts the process if its parent is in the tree. Returns false if it cannot be seen.
bool TreeReader::consider(pid_t pid) {
  if (known_.count(pid) != 0) return true;
  const auto stat = read_stat(proc_root_, pid);
  if (!stat) return false;
  if (!stat->is_thread && known_.count(stat->parent) != 0 && !is_excluded(stat->parent)) adopt(pid);
  return true;
}

void TreeReader::adopt(pid_t pid) {
  if (known_.count(pid) != 0) return;
  auto process = members_.size() < kMaxProcesses ? Process::open(proc_root_, pid) : std::nullopt;
  if (!process) {
    reading_.truncated |= members_.size() >= kMaxProcesses || (errno != ENOENT && errno != ESRCH);
    return;
  }
  if (is_ours(*process)) {
    known_.insert(pid);
    excluded_.push_back(pid);
    return;
  }
  const auto parent = std::find_if(members_.begin(), members_.end(), [&](const Process& member) {
    return member.pid() == process->stat().parent;
  });
  shared_pages_.join(*process, parent == members_.end() ? nullptr : &*parent);
  known_.insert(pid);
  members_.push_back(std::move(*process));
  survey_.note_change();
}

// Parents are read first. A child reaped in between is then missed until the next time, not counted twice.
void TreeReader::add_up_totals(Nanos now) {
  Usage usage;
  Usage reaped = reaped_outside_;
  std::optional<IoBytes> io;
  const auto add_reaped = [&](const Process& process) {
    reaped += process.stat().reaped;
    if (const auto& bytes = process.io()) {
      IoBytes sum = io.value_or(io_outside_);
      io = sum += *bytes;
    }
  };
  if (launcher_) add_reaped(*launcher_);
  for (Process& member : members_) {
    if (!member.read_totals()) continue;
    usage += member.stat().own;
    add_reaped(member);
  }
  // Two lower bounds on what the dead used. Parents know all about those they reaped, and we know
  // something about orphans that were reaped outside the tree.
  usage += larger(reaped, departed_);

  reading_.totals.cpu = CpuTime{usage.user + usage.system, usage.user, usage.system};
  major_faults_ = usage.major_faults;
  if (io) io_ = io;
  reading_.cpu_read_at = reading_.probes_due_at = now;
}

void TreeReader::add_up_memory(Nanos now, bool is_exact) {
  MemoryParts& parts = reading_.parts = shared_pages_.parts(now, members_);
  survey_.note_memory(parts.heap + parts.shared, parts.heap, parts.shared);
  for (const Process& member : members_)
    survey_.note_mapped(member.memory_id(), member.status().mapped_files);
  if (reading_.cpu_read_at == now) {
    const auto occasion = is_exact ? Survey::Occasion::kEvent : Survey::Occasion::kRoutine;
    survey_.update(now, occasion, [this] { return processes(); });
    unseen_shared_.update(io_.value_or(IoBytes{}).written_elsewhere, parts.shared);
  }
  Bytes in_kernel = survey_.sums().managed_on_host;
  Bytes locked = 0;
  for (const Process& member : members_) {
    in_kernel += member.status().in_kernel;
    locked += member.status().locked_files;
  }
  // The survey counts each locked page once, and the members' own figures are fresher.
  parts.shared += std::min(survey_.mapped_files().locked(), locked);
  reading_.needed = parts.heap + parts.shared + in_kernel;
}

}  // namespace jobgauge::proc
