#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "core/proc/process.hpp"
#include "core/proc/srun_options.hpp"

namespace jobgauge::proc {

// Follows what the steps of a Slurm job demand of it. src/core/advice/steps.ts makes a request of that.
//
// A step that asks for more than its job has fails, and steps that do not fit side by side run in turn. Where
// memory is asked for by the CPU, a step is also held to the memory of its own CPUs.
class Steps {
 public:
  // What a process has to do with a step. The caller keeps one for each process.
  struct Role {
    // An srun has this.
    std::optional<SrunOptions> options;
    // For a process of a step that has only some of the CPUs or GPUs by which its job asked for memory, the
    // step and the job's as a multiple of the step's.
    std::int64_t step = 0;
    double scale = 0;
    // For a process of the job's script, what the job asked for with each CPU.
    Bytes memory_per_cpu = 0;
    // Whether it is Slurm's daemon for the job's script or for the job's place on the node, and for none
    // of the job's own steps.
    bool is_for_job = false;
  };

  // The texts are those of /proc/PID/cmdline and /proc/PID/environ.
  static Role role_of(const Stat& stat, std::string_view words, std::string_view environment);

  // A look calls the first for each process, and then the second.
  void look_at(const Process& process, const Role& role);
  void end_look();

  // Gives the `ReaderValue`s that src/core/figures/signs.ts describes.
  [[nodiscard]] std::optional<double> value(std::string_view name) const;

 private:
  struct Step {
    Bytes heap = 0;
    Bytes shared = 0;
    double scale = 0;
  };

  struct Look {
    // These are of the steps that cannot share what they are given.
    std::int64_t tasks = 0;
    std::int64_t cpus = 0;
    Bytes memory = 0;
    bool names_cpus = false;
    std::map<std::int64_t, Step> partial;
  };

  Look look_;
  std::int64_t cpus_ = 0;
  Bytes memory_ = 0;
  Bytes memory_per_cpu_ = 0;
  double scale_ = 0;
  double scaled_bytes_ = 0;
};

}  // namespace jobgauge::proc
