#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "core/cgroup/group.hpp"
#include "core/text.hpp"

namespace jobgauge::cgroup {

// Beyond this many, processes are not listed.
constexpr size_t kMaxListedProcesses = 2048;

// Adds the processes of a cgroup, and of those beneath it, to `pids`.
inline void list_processes(const Group& group, std::vector<pid_t>& pids) {
  const Descriptor file(openat(group.folder(), "cgroup.procs", O_RDONLY | O_CLOEXEC));
  std::array<char, 8 * kMaxListedProcesses> buffer;
  const ssize_t size = read(file.get(), buffer.data(), buffer.size());
  std::string_view text(buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
  while (text.find('\n') != std::string_view::npos && pids.size() < kMaxListedProcesses)
    pids.push_back(static_cast<pid_t>(parse_number(take_until(text, '\n')).value_or(0)));
  for (const auto& child : group.children) list_processes(*child, pids);
}

inline std::vector<pid_t> processes_of(const Group& root) {
  std::vector<pid_t> pids;
  list_processes(root, pids);
  return pids;
}

}  // namespace jobgauge::cgroup
