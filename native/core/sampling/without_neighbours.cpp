#include "core/sampling/without_neighbours.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "core/os/allowance.hpp"
#include "core/proc/path.hpp"

namespace jobgauge {
namespace {

// Neighbours with less than this, such as the shell of the job's script, do not crowd a job.
constexpr Bytes kCrowdingMemory = 8 * kMiB;
constexpr Bytes kCrowdingFiles = 32 * kMiB;
constexpr Nanos kCrowdingCpu = 30 * kMillisecond;

// Listing the job's processes takes 0.3% of a core at most, or a tenth of one while memory climbs.
constexpr int kPausePerCount = 300;
constexpr int kPausePerCountAtPeak = 10;

}  // namespace

WithoutNeighbours::WithoutNeighbours(std::unique_ptr<TargetReader> job, proc::TreeSpec command,
                                     proc::TaskSigns signs)
    : ReaderWrapper(std::move(job)),
      proc_root_(proc::root_at(command.proc_root)),
      command_(std::move(command)),
      neighbours_(proc_root_, command_.root, std::move(signs)) {}

bool WithoutNeighbours::read(Nanos now, Depth depth) {
  age_windows(now);
  const bool present = read_inner(now, depth);
  const bool is_exact = depth == Depth::kExact;
  if (is_exact) checked_peak_ = 0;
  if (were_probes_due_) others_peak_ = 0;

  const bool is_affordable = now - totals_counted_at_ >= kPausePerCount * count_cost_;
  const bool counts_totals =
      is_exact || reading_.totals.oom_kills != job_kills_ || (reading_.cpu_read_at == now && is_affordable);
  const Bytes beside_neighbours = reading_.needed - lately().neighbours.needed;
  const bool counts = counts_totals || beside_neighbours > checked_peak_ + checked_peak_ / 100 + kMiB / 2;
  if (counts) count(now, counts_totals);
  read_tree(now, depth);

  const Bytes own = own_memory();
  if (counts && listed_at_ == now) checked_peak_ = std::max(checked_peak_, own);
  window_.own = std::max(window_.own, own);
  reading_.others = reading_.needed - own;
  reading_.needed = own;
  others_peak_ = std::max(others_peak_, reading_.others);
  if (tree_) {
    if (reading_.charged) reading_.charged = std::max(*reading_.charged - reading_.others, own);
    reading_.watermark.reset();
    reading_.truncated |= tree_->reading().truncated;
    reading_.probes_due_at = std::max(reading_.probes_due_at, tree_->reading().probes_due_at);
  }
  set_cpu(counts_totals);
  set_kills();
  were_probes_due_ = reading_.probes_due_at == now;
  return present;
}

std::optional<Work> WithoutNeighbours::read_work() {
  auto work = ReaderWrapper::read_work();
  read_neighbours(true);
  if (!work) return work;
  work->of_neighbours = neighbours_.cpu() + neighbours_.faults();
  // One neighbour is the shell that waits for the command.
  work->has_outsiders = neighbours_.count() > 1;
  return work;
}

void WithoutNeighbours::note_neighbours_spike(Bytes height) {
  window_.neighbours.largest_spike = std::max(window_.neighbours.largest_spike, height);
}

std::optional<double> WithoutNeighbours::value(std::string_view name) const {
  if (name == "othersBytes") return others_peak_;
  if (name == "hasHadNeighbours") return tree_.has_value();
  // These are from the whole run, so the job's would never lose what a neighbour has read or run.
  const bool is_lasting = name.substr(0, 9) == "estimated" || name == "readOnceBytes" ||
                          name == "dirtiedBytes" || proc::Runtimes::has_value(name);
  if (tree_ && (is_lasting || (name == "workingFileBytes" && is_memory_crowded()))) return tree_->value(name);
  return ReaderWrapper::value(name);
}

std::vector<pid_t> WithoutNeighbours::processes() const {
  std::vector<pid_t> pids = ReaderWrapper::processes();
  neighbours_.meet(pids);
  const auto is_neighbour = [this](pid_t pid) { return neighbours_.includes(pid); };
  pids.erase(std::remove_if(pids.begin(), pids.end(), is_neighbour), pids.end());
  return pids;
}

void WithoutNeighbours::age_windows(Nanos now) {
  const Bytes held = lately().neighbours.needed;
  // The kernel frees a gibibyte in well under a second. A window ends with a count.
  if (listed_at_ - window_began_at_ < kSecond + held / (1024 * kMiB) * kSecond) return;
  previous_window_ = std::exchange(window_, {});
  window_began_at_ = now;
  if (held - lately().neighbours.needed > kMiB) forget_recent_peak();
}

void WithoutNeighbours::count(Nanos now, bool with_totals) {
  if (!with_totals && now - listed_at_ < kPausePerCountAtPeak * count_cost_) return read_neighbours(false);
  count_cost_ = cost_of([&] {
    neighbours_.meet(ReaderWrapper::processes());
    read_neighbours(with_totals);
  });
  listed_at_ = now;
  if (with_totals) totals_counted_at_ = now;
}

void WithoutNeighbours::read_neighbours(bool with_totals) {
  window_.neighbours.raise(neighbours_.read(with_totals));
  window_.largest_death = std::max(window_.largest_death, neighbours_.take_largest_death());
}

WithoutNeighbours::Window WithoutNeighbours::lately() const {
  Window both = window_;
  both.neighbours.raise(previous_window_.neighbours);
  both.own = std::max(both.own, previous_window_.own);
  both.largest_death = std::max(both.largest_death, previous_window_.largest_death);
  return both;
}

bool WithoutNeighbours::is_memory_crowded() const {
  const proc::Neighbours::Memory held = lately().neighbours;
  return std::max(held.needed, held.largest_spike) > kCrowdingMemory ||
         held.largest_mapped_files > kCrowdingFiles;
}

void WithoutNeighbours::read_tree(Nanos now, Depth depth) {
  if (!tree_) {
    const Nanos job_cpu = reading_.totals.cpu.value_or(CpuTime{}).total;
    if (!job_cpu_at_start_) job_cpu_at_start_ = job_cpu;
    if (!is_memory_crowded() && neighbours_.cpu() <= kCrowdingCpu + (job_cpu - *job_cpu_at_start_) / 50)
      return;
    try {
      tree_.emplace(command_);
    } catch (const std::system_error&) {
      // The launcher has gone, or there is no descriptor to spare.
      return;
    }
  } else if (!is_memory_crowded() && reading_.cpu_read_at != now) {
    return;
  }
  if (listed_at_ == now) {
    for (const pid_t task : neighbours_.own_tasks()) tree_->include(task);
  }
  tree_->read(now, depth);
}

Bytes WithoutNeighbours::own_memory() const {
  const proc::Neighbours::Memory held = lately().neighbours;
  const Bytes job = reading_.needed;
  if (!is_memory_crowded()) return std::max<Bytes>(job - held.needed, 0);
  if (!tree_) return job;
  const Reading& tree = tree_->reading();
  const Bytes in_tmpfs = std::max<Bytes>(reading_.parts.shared - held.shared - tree.parts.shared, 0);
  return std::min(std::max(tree.needed + in_tmpfs, job - held.needed), job);
}

// The job's CPU time is taken only at a count, which would have found the neighbours that added to it.
void WithoutNeighbours::set_cpu(bool has_counted) {
  if (!reading_.totals.cpu) return;
  const CpuTime source = tree_ ? tree_->reading().totals.cpu.value_or(CpuTime{}) : *reading_.totals.cpu;
  const auto follow = [&](Splice<Nanos>& splice, Nanos time) {
    if (tree_) return splice.follow_command(time);
    return has_counted ? splice.follow_job(time) : splice.latest();
  };
  reading_.totals.cpu =
      CpuTime{follow(cpu_[0], source.total), follow(cpu_[1], source.user), follow(cpu_[2], source.system)};
}

// The kernel kills the largest process. So a kill is a neighbour's if one has just died that was larger than
// the whole command.
void WithoutNeighbours::set_kills() {
  std::optional<std::int64_t>& kills = reading_.totals.oom_kills;
  const auto before = std::exchange(job_kills_, kills);
  if (!kills) return;
  if (before && *kills > *before && lately().largest_death > std::max(lately().own, kCrowdingMemory)) {
    ++neighbours_killed_;
    window_.largest_death = previous_window_.largest_death = 0;
  }
  *kills -= neighbours_killed_;
}

}  // namespace jobgauge
