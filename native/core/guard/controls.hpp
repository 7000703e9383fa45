// The guard's writes to a job's cgroups. Each returns 0 or an errno.
#pragma once

#include <string>

#include "core/cgroup/version.hpp"
#include "core/units.hpp"

namespace jobgauge::guard {

// Raises a cgroup's hard limit. Its limit on memory and swap (v1) or its memory.high (v2) rises by as much.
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
