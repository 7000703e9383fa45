// /proc/PID/task/TID/schedstat: "81234567 1234567 89". The second number is the nanoseconds for which the
// thread has been ready to run, and had no CPU.
#pragma once

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

// Adds that time up over a process's threads, or over the first of them if they are many.
inline Nanos read_time_queued(int proc_root, pid_t pid, std::int64_t threads) {
  const auto of_thread = [proc_root](pid_t id) {
    const auto parse = [](std::string_view text) {
      take_until(text, ' ');
      return parse_number(text);
    };
    return open_file(proc_root, id, "schedstat").read(parse).value_or(0);
  };
  if (threads <= 1) return of_thread(pid);
  Nanos sum = 0;
  int left = 64;
  for_each_subfolder(proc_root, Path(pid, "task").c_str(), [&](const char* name) {
    if (left-- > 0) sum += of_thread(static_cast<pid_t>(parse_number(name).value_or(0)));
  });
  return sum;
}

// The parent of a vfork sleeps uninterruptibly too, until its child has had a CPU. /proc/PID/wchan names the
// kernel's function in which a process sleeps.
inline bool is_waiting_for_child(int proc_root, pid_t pid) {
  const auto is_in_fork = [](std::string_view function) {
    return std::optional(function.find("fork") != std::string_view::npos ||
                         function.find("kernel_clone") != std::string_view::npos);
  };
  return open_file(proc_root, pid, "wchan").read(is_in_fork).value_or(false);
}

}  // namespace jobgauge::proc
