// What a step of Slurm asks for of its own: "srun\0--exact\0-n1\0-c\04\0--mem=2G\0./solver\0"
#pragma once

#include <cstdint>
#include <string_view>

#include "core/units.hpp"

namespace jobgauge::proc {

struct SrunOptions {
  // This stands for memory that is asked for by the CPU or by the GPU, of which a step can have any number.
  static constexpr Bytes kAnyMemory = Bytes{1} << 48;

  // These two are of all nodes together.
  std::int64_t tasks = 1;
  std::int64_t tasks_of_job = 1;
  // These two are 0 where the step takes what its job has.
  std::int64_t cpus_per_task = 0;
  Bytes memory = 0;
  bool overlaps = false;
};

// `words` and `environment` are the texts of /proc/PID/cmdline and /proc/PID/environ.
SrunOptions parse_srun_options(std::string_view words, std::string_view environment);

}  // namespace jobgauge::proc
