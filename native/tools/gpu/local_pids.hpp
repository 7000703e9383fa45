#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/gpu/round.hpp"

namespace jobgauge::gpu {

// In a container, some drivers give the host's pids. This finds the processes here that they stand for, by
// which have the driver's files open. On the host it does nothing.
class LocalPids {
 public:
  // Every user of a GPU has a file open that begins with `any_file`, and one that computes has
  // `compute_file`.
  LocalPids(std::string any_file, std::string compute_file);

  void translate(std::vector<Device>& devices, Nanos now);

 private:
  void match(const std::set<pid_t>& listed);

  const std::string any_file_;
  const std::string compute_file_;
  const bool is_needed_;
  // Each pid of the driver has the one that it is here, or 0.
  std::map<pid_t, pid_t> matches_;
  // These are on some GPU, and it is not known which of the driver's pids they are.
  std::set<pid_t> unmatched_;
  Nanos matched_at_ = 0;
};

}  // namespace jobgauge::gpu
