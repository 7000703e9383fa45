// The guard's writes to a job's cgroups. Each returns 0 or an errno.
#pragma once

#include <string>

#include "core/cgroup/version.hpp"
#include "core/units.hpp"

namespace jobgauge::guard {

// Raises the limit that a cgroup meets first. On v2 that is the lower of memory.max and memory.high, and both
// come to at least `to`. On v1 the limit on memory and swap rises by as much as the one on memory.
int raise_limit(int folder, cgroup::Version version, Bytes to);

// Raises the limit of each step whose limit is a copy of the job's. A step that asked for less keeps its own.
int raise_steps(int job_folder, cgroup::Version version, Bytes requested, Bytes to);

// How to freeze one job.
struct Freezer {
  cgroup::Version version = cgroup::Version::kV1;
  // The job's cgroup, in the hierarchy that can freeze.
  std::string folder;
  // Whether to freeze the steps and not the job. Slurm's daemon is in the job's own cgroup, and must stay
  // awake to cancel it.
  bool steps_only = false;
  // The path of a file that exists from before a freeze until after the thaw. After a crash, it tells the
  // next guard that the freeze was ours.
  std::string marker;
};

// Returns EBUSY if someone else has frozen the job.
int freeze(const Freezer& freezer);

// Does nothing unless the marker file exists.
int thaw(const Freezer& freezer);

}  // namespace jobgauge::guard
