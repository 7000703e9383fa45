#pragma once

#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

#include "core/os/folder.hpp"
#include "core/text.hpp"

namespace jobgauge::gpu {

// Calls `visit(pid, descriptor, path)` for each file beneath /dev that another process has open. Those of
// other users can be seen only with the right to trace them.
template <typename Visit>
void for_each_open_device(const std::string& proc_dir, Visit visit) {
  for_each_entry(AT_FDCWD, proc_dir.c_str(), DT_DIR, [&](int proc, const char* process) {
    const auto pid = static_cast<pid_t>(parse_number(process).value_or(0));
    if (pid == 0 || pid == getpid()) return;
    for_each_entry(proc, (std::string(process) + "/fd").c_str(), DT_LNK, [&](int folder, const char* fd) {
      std::array<char, 64> buffer;
      const ssize_t size = readlinkat(folder, fd, buffer.data(), buffer.size());
      const std::string_view path(buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
      if (path.substr(0, 5) == "/dev/") visit(pid, fd, path);
    });
  });
}

}  // namespace jobgauge::gpu
