#include "core/proc/waits.hpp"

#include <vector>

#include "core/proc/path.hpp"
#include "core/proc/threads.hpp"

namespace jobgauge::proc {
namespace {

// /proc/TID/schedstat: "81234567 1234567 89"
std::optional<std::int64_t> parse_time_queued(std::string_view text) {
  take_until(text, ' ');
  return parse_number(text);
}

// The parent of a vfork sleeps uninterruptibly too, until its child has had a CPU. /proc/TID/wchan names the
// kernel's function in which a thread sleeps.
bool is_waiting_for_child(int proc_root, pid_t id) {
  const auto is_in_fork = [](std::string_view function) {
    return std::optional(function.find("fork") != std::string_view::npos ||
                         function.find("kernel_clone") != std::string_view::npos);
  };
  return open_file(proc_root, id, "wchan").read(is_in_fork).value_or(false);
}

}  // namespace

Nanos read_time_queued(int proc_root, const Process& process) {
  Nanos sum = 0;
  for (const pid_t id : first_threads(proc_root, process))
    sum += open_file(proc_root, id, "schedstat").read(parse_time_queued).value_or(0);
  return sum;
}

Wakefulness read_wakefulness(int proc_root, const Process& process, bool of_all) {
  Wakefulness highest = Wakefulness::kAsleep;
  for (const pid_t id : of_all ? first_threads(proc_root, process) : std::vector{process.pid()}) {
    const char state =
        id == process.pid() ? process.stat().state : read_thread_stat(proc_root, id).value_or(Stat{}).state;
    if (state == 'D' && !is_waiting_for_child(proc_root, id)) return Wakefulness::kBlocked;
    if (state == 'R') highest = Wakefulness::kReady;
  }
  return highest;
}

}  // namespace jobgauge::proc
