#include "core/proc/steps.hpp"

#include <algorithm>
#include <utility>

#include "core/proc/words.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {

Steps::Role Steps::role_of(const Stat& stat, std::string_view words, std::string_view environment) {
  Role role;
  // Each srun keeps a fork of itself, which cleans up after it.
  if (stat.name == "srun" && !stat.is_fork) role.options = parse_srun_options(words, environment);
  // Its title is such as "slurmstepd: [42.0]" or "slurmstepd: [42.batch]".
  role.is_for_job = stat.name == "slurmstepd" && !parse_number(words.substr(words.find('.') + 1));
  const auto variable = [&](std::string_view start) { return rest_of_word(environment, start).value_or(""); };
  const auto step = parse_number(variable("SLURM_STEP_ID="));
  if (!step) {
    role.memory_per_cpu =
        std::min(parse_number(variable("SLURM_MEM_PER_CPU=")).value_or(0), Bytes{1} << 28) * kMiB;
    return role;
  }
  std::int64_t of_step = parse_number(variable("SLURM_CPUS_ON_NODE=")).value_or(0);
  // "8(x3),4" does not tell a step which node it is on.
  std::int64_t of_job = 0;
  for (std::string_view list = variable("SLURM_JOB_CPUS_PER_NODE="); !list.empty();)
    of_job = std::max(of_job, parse_number(take_until(list, ',')).value_or(0));
  if (!variable("SLURM_MEM_PER_GPU=").empty()) {
    const auto length = [](std::string_view list) { return std::count(list.begin(), list.end(), ',') + 1; };
    of_step = length(variable("SLURM_STEP_GPUS="));
    of_job = length(variable("SLURM_JOB_GPUS="));
  }
  role.step = *step;
  if (of_step > 0 && of_step < of_job)
    role.scale = static_cast<double>(of_job) / static_cast<double>(of_step);
  return role;
}

void Steps::look_at(const Process& process, const Role& role) {
  memory_per_cpu_ = std::max(memory_per_cpu_, role.memory_per_cpu);
  if (role.scale > 0) {
    const Status& status = process.status();
    const Bytes peak =
        process.stat().is_fork ? 0 : status.peak_resident - status.mapped_files - status.shared;
    Step& step = look_.partial[role.step];
    step.heap += std::max(process.own_heap(), peak) + status.in_kernel;
    step.shared = std::max(step.shared, status.shared + status.locked_files);
    step.scale = role.scale;
  }
  if (!role.options) return;
  const SrunOptions& options = *role.options;
  Look alone;
  Look& sum = options.overlaps ? alone : look_;
  sum.tasks += options.tasks;
  sum.cpus += options.tasks * std::max<std::int64_t>(options.cpus_per_task, 1);
  sum.memory = std::min(sum.memory + options.memory, SrunOptions::kAnyMemory);
  // Steps that take the job's CPUs for each task, and have no more tasks than it has, shrink with it.
  sum.names_cpus |= options.cpus_per_task > 0 || sum.tasks > options.tasks_of_job;
  if (sum.names_cpus) cpus_ = std::max(cpus_, sum.cpus);
  memory_ = std::max(memory_, sum.memory);
}

void Steps::end_look() {
  const Look look = std::exchange(look_, {});
  for (const auto& [id, step] : look.partial) {
    scale_ = std::max(scale_, step.scale);
    scaled_bytes_ = std::max(scaled_bytes_, step.scale * static_cast<double>(step.heap + step.shared));
  }
}

std::optional<double> Steps::value(std::string_view name) const {
  double most = 0;
  if (name == "stepCpus") most = static_cast<double>(cpus_);
  if (name == "stepMemoryBytes") most = static_cast<double>(memory_);
  if (name == "askedPerCpuBytes") most = static_cast<double>(memory_per_cpu_);
  if (name == "stepScale") most = scale_;
  if (name == "scaledStepBytes") most = scaled_bytes_;
  return most > 0 ? std::optional(most) : std::nullopt;
}

}  // namespace jobgauge::proc
