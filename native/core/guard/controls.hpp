// The guard's writes to a job's cgroups. Each returns 0 or an errno.
#pragma once

#include <string>

#include "core/cgroup/version.hpp"
#include "core/units.hpp"

namespace jobgauge::guard {

// Moves the limits on swap and for throttling along with it.
int raise_limit(int folder, cgroup::Version version, Bytes to);

// The same for each step whose limit is a copy of the job's. One that asked for less keeps it.
int raise_steps(int job_folder, cgroup::Version version, Bytes requested, Bytes to);

struct Freezer {
  cgroup::Version version = cgroup::Version::kV1;
  // The job's cgroup, in the hierarchy that can freeze.
  std::string folder;
  // Slurm's daemon is in the job's own cgroup, and must stay awake to cancel it.
  bool steps_only = false;
  // A file that exists from before a freeze until after the thaw, for whoever comes after a crash.
  std::string marker;
};

// EBUSY if someone else has frozen the job.
int freeze(const Freezer& freezer);

// Does nothing unless there is a marker.
int thaw(const Freezer& freezer);

}  // namespace jobgauge::guard
