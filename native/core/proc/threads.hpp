// /proc/PID/task
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/os/folder.hpp"
#include "core/proc/process.hpp"

namespace jobgauge::proc {

// Lists a process's threads, or the first 64 of them.
inline std::vector<pid_t> first_threads(int proc_root, const Process& process) {
  constexpr size_t kMost = 64;
  if (process.stat().threads <= 1) return {process.pid()};
  std::vector<pid_t> ids;
  for_each_subfolder(proc_root, Path(process.pid(), "task").c_str(), [&](const char* name) {
    if (ids.size() < kMost) ids.push_back(static_cast<pid_t>(parse_number(name).value_or(0)));
  });
  return ids;
}

// /proc/TID/stat would add up all the threads of the process.
inline std::optional<Stat> read_thread_stat(int proc_root, pid_t id) {
  return open_file(proc_root, id, ("task/" + std::to_string(id) + "/stat").c_str()).read(parse_stat);
}

}  // namespace jobgauge::proc
