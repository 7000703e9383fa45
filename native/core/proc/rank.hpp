// Which task of a parallel program a process belongs to, as its launcher has put it in the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "core/text.hpp"

namespace jobgauge::proc {

// The step is -1 for a task that mpirun started.
using Rank = std::pair<std::int64_t, std::int64_t>;

// `environment` is the text of /proc/PID/environ. Returns the step and the rank.
inline std::optional<Rank> rank_in(std::string_view environment) {
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> of_srun;
  std::optional<std::int64_t> of_pmi;
  bool is_of_hydra = false;
  while (!environment.empty()) {
    std::string_view value = take_until(environment, '\0');
    const std::string_view name = take_until(value, '=');
    if (name == "SLURM_STEP_ID") step = parse_number(value);
    if (name == "SLURM_PROCID") of_srun = parse_number(value);
    if (name == "PMIX_RANK" || name == "PMI_RANK") of_pmi = parse_number(value);
    // mpirun starts its daemons with srun, so its tasks have that step's variables too.
    if (name == "OMPI_COMM_WORLD_RANK") return Rank{-1, parse_number(value).value_or(0)};
    is_of_hydra |= name == "MPI_LOCALRANKID";
  }
  if (of_pmi) return Rank{is_of_hydra ? -1 : step.value_or(-1), *of_pmi};
  // Slurm numbers an interactive step from the top of 32 bits.
  if (step && of_srun && *step < INT32_MAX) return Rank{*step, *of_srun};
  return std::nullopt;
}

// These start a node's tasks for mpirun, and are no task themselves.
inline bool is_mpi_daemon(std::string_view name) {
  return name == "orted" || name == "prted" || name == "hydra_pmi_proxy" || name == "pmi_proxy";
}

}  // namespace jobgauge::proc
