// /proc/PID/cgroup                freezer.state (v1)    cgroup.events (v2)
// 6:freezer:/slurm/uid_0/job_7    FROZEN                populated 1
// 0::/system.slice/slurmd.service                       frozen 1
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "core/os/read_file.hpp"
#include "core/text.hpp"

namespace jobgauge::cgroup {

// The folders of the top cgroups that can freeze processes. One that is not mounted is empty. A scheduler
// freezes a job's steps, and on v1 in a hierarchy of their own, so the way to them is through a process.
struct Freezers {
  std::string v1_folder;
  std::string v2_folder;

  [[nodiscard]] bool hold(pid_t pid) const {
    const std::string membership = read_file("/proc/" + std::to_string(pid) + "/cgroup").value_or("");
    for (std::string_view rest = membership; !rest.empty();) {
      std::string_view path = take_until(rest, '\n');
      take_until(path, ':');
      const std::string_view controller = take_until(path, ':');
      const auto says = [&](const std::string& top, const char* file, const char* words) {
        return !top.empty() &&
               read_file(top + std::string(path) + file).value_or("").find(words) != std::string::npos;
      };
      if (controller == "freezer" && says(v1_folder, "/freezer.state", "FROZEN")) return true;
      if (controller.empty() && says(v2_folder, "/cgroup.events", "frozen 1")) return true;
    }
    return false;
  }
};

}  // namespace jobgauge::cgroup
