#pragma once

#include <array>
#include <memory>
#include <optional>

#include "core/proc/neighbours.hpp"
#include "core/proc/tree_reader.hpp"
#include "core/reader_wrapper.hpp"
#include "core/splice.hpp"

namespace jobgauge {

// Reads the cgroup of a job, and gives the figures of one command in it.
//
// The neighbours are counted whenever the command seems to reach a new peak, and along with CPU time. While
// they use next to nothing, the figures are the cgroup's. Once the job is crowded, the command's own tree is
// read too. Its needed memory is then the higher of two figures that are each at most the truth: the tree's
// with the job's tmpfs files, and the job's less the most that the neighbours have held lately. Its CPU time
// is the tree's from then on.
class WithoutNeighbours final : public ReaderWrapper {
 public:
  // Throws std::system_error if the launcher, which is the root of `command`, cannot be read.
  WithoutNeighbours(std::unique_ptr<TargetReader> job, proc::TreeSpec command, proc::TaskSigns signs);

  bool read(Nanos now, Depth depth) override;
  std::optional<Work> read_work() override;
  void note_neighbours_spike(Bytes height) override;
  [[nodiscard]] std::optional<double> value(std::string_view name) const override;
  [[nodiscard]] std::vector<pid_t> processes() const override;
  [[nodiscard]] bool disowns(pid_t pid) const override { return neighbours_.includes(pid); }

 private:
  // The highest figures of a stretch of time.
  struct Window {
    proc::Neighbours::Memory neighbours;
    Bytes own = 0;
    Bytes largest_death = 0;
  };

  void age_windows(Nanos now);
  void count(Nanos now, bool with_totals);
  void read_neighbours(bool with_totals);
  [[nodiscard]] Window lately() const;
  [[nodiscard]] bool is_memory_crowded() const;
  void read_tree(Nanos now, Depth depth);
  [[nodiscard]] Bytes own_memory() const;
  void set_cpu(bool has_counted);
  void set_kills();

  int proc_root_;
  proc::TreeSpec command_;
  // Listing the command's processes sorts out those that are new.
  mutable proc::Neighbours neighbours_;
  // The tree is there from when the job was first crowded.
  std::optional<proc::TreeReader> tree_;

  // A process's memory leaves /proc before it leaves the cgroup, so what the neighbours held is remembered
  // for one or two windows.
  Window window_;
  Window previous_window_;
  Nanos window_began_at_ = 0;

  Nanos listed_at_ = 0;
  Nanos totals_counted_at_ = 0;
  Nanos count_cost_ = 0;
  // The command's highest memory at a count in this segment.
  Bytes checked_peak_ = 0;
  // The most that the job has held beside the command since the probes were last read.
  Bytes others_peak_ = 0;
  bool were_probes_due_ = false;

  std::optional<Nanos> job_cpu_at_start_;
  // These are for the total, user and system time.
  std::array<Splice<Nanos>, 3> cpu_;
  std::optional<std::int64_t> job_kills_;
  std::int64_t neighbours_killed_ = 0;
};

}  // namespace jobgauge
