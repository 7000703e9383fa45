// /proc/PID/cmdline: "java\0-Xmx2g\0-jar\0tool.jar\0"
#pragma once

#include <optional>
#include <string_view>

#include "core/proc/memory.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {

inline std::optional<bool> parse_sets_heap_size(std::string_view cmdline) {
  while (!cmdline.empty()) {
    const std::string_view word = take_until(cmdline, '\0');
    if (word.substr(0, 4) == "-Xmx" || word.substr(0, 16) == "-XX:MaxHeapSize=") return true;
  }
  return false;
}

// Returns the anonymous memory of a JVM whose heap is sized by the memory limit, and zero for any other
// process. A size that is set in the environment or in a file is not seen, which errs on the safe side.
inline Bytes unsized_jvm_memory(int proc_root, pid_t pid, const Status& status) {
  if (!status.is_java || open_file(proc_root, pid, "cmdline").read(parse_sets_heap_size).value_or(false))
    return 0;
  return open_file(proc_root, pid, "statm").read(parse_statm).value_or(Statm{}).anonymous;
}

}  // namespace jobgauge::proc
