#pragma once

#include <dirent.h>
#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "core/os/read_file.hpp"
#include "core/text.hpp"

namespace jobgauge {

inline void add_children(pid_t parent, std::vector<pid_t>& found) {
  const std::string threads = "/proc/" + std::to_string(parent) + "/task/";
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(threads.c_str()), closedir);
  if (!folder) return;
  while (const dirent* thread = readdir(folder.get())) {
    if (thread->d_name[0] == '.') continue;
    const std::string children = read_file(threads + thread->d_name + "/children").value_or("");
    for (std::string_view rest = children; !rest.empty();) {
      if (const auto pid = parse_number(take_until(rest, ' '))) found.push_back(static_cast<pid_t>(*pid));
    }
  }
}

// Returns the descendants of this process. If it is a subreaper, that is everything that it has started and
// that is still there.
inline std::vector<pid_t> descendants() {
  std::vector<pid_t> found;
  add_children(getpid(), found);
  for (size_t next = 0; next < found.size(); ++next) add_children(found[next], found);
  return found;
}

}  // namespace jobgauge
