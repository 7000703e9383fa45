#include "core/proc/waits.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::proc {
namespace {

std::vector<pid_t> first_threads(int proc_root, const Process& process) {
  constexpr size_t kMost = 64;
  if (process.stat().threads <= 1) return {process.pid()};
  std::vector<pid_t> ids;
  for_each_subfolder(proc_root, Path(process.pid(), "task").c_str(), [&](const char* name) {
    if (ids.size() < kMost) ids.push_back(static_cast<pid_t>(parse_number(name).value_or(0)));
  });
  return ids;
}

// /proc/TID/schedstat: "81234567 1234567 89"
std::optional<std::int64_t> parse_time_queued(std::string_view text) {
  take_until(text, ' ');
  return parse_number(text);
}

// /proc/TID/stat would add up all the threads of the process.
char state_of_thread(int proc_root, pid_t id) {
  const std::string leaf = "task/" + std::to_string(id) + "/stat";
  return open_file(proc_root, id, leaf.c_str()).read(parse_stat).value_or(Stat{}).state;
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
    const char state = id == process.pid() ? process.stat().state : state_of_thread(proc_root, id);
    if (state == 'D' && !is_waiting_for_child(proc_root, id)) return Wakefulness::kBlocked;
    if (state == 'R') highest = Wakefulness::kReady;
  }
  return highest;
}

}  // namespace jobgauge::proc
