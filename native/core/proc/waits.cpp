#include "core/proc/waits.hpp"

#include <string>
#include <utility>

#include "core/proc/path.hpp"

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

bool is_still_blocked(int proc_root, pid_t id) {
  const auto stat =
      open_file(proc_root, id, ("task/" + std::to_string(id) + "/stat").c_str()).read(parse_stat);
  return stat && stat->state == 'D';
}

}  // namespace

Nanos Waits::read_time_queued(Process& process) const {
  Nanos sum = 0;
  for (const pid_t id : process.thread_ids())
    sum += open_file(proc_root_, id, "schedstat").read(parse_time_queued).value_or(0);
  return sum;
}

void Waits::look_at(Process& process, Member& member, bool has_run, bool has_used_disk) {
  if (has_run) {
    const Nanos so_far = read_time_queued(process);
    look_.busy += std::max<Nanos>(so_far - std::exchange(member.queued, so_far), 0);
  }
  if (look_.is_any_blocked && look_.is_user_of_disk_awake) return;
  bool is_blocked = false;
  bool is_ready = false;
  const auto note = [&](pid_t id, char state) {
    // The state is older than wchan, which says nothing of a vfork that has ended since. So a thread that has
    // woken counts only if its process is using a disk.
    is_blocked = is_blocked || (state == 'D' && !is_waiting_for_child(proc_root_, id) &&
                                (has_used_disk || is_still_blocked(proc_root_, id)));
    is_ready |= state == 'R';
  };
  note(process.pid(), process.stat().state);
  // The other threads are dearer to read.
  if (!is_blocked && (has_used_disk || member.was_blocked)) {
    for (const auto& [id, stat] : process.threads()) {
      if (id != process.pid()) note(id, stat.state);
    }
  }
  member.was_blocked = is_blocked;
  look_.is_any_blocked |= is_blocked;
  look_.is_user_of_disk_awake |= has_used_disk && (is_blocked || is_ready);
}

void Waits::end_look(Nanos interval, Nanos cpu, bool is_suspended) {
  DiskWait::Look look = std::exchange(look_, {});
  queued_ += look.busy;
  for_cpu_ += std::min(look.busy, interval);
  look.interval = interval;
  look.busy += cpu;
  // On cgroup v1 a frozen process seems to be blocked.
  if (is_suspended) {
    suspended_ += interval;
  } else {
    for_io_.add(look);
  }
}

}  // namespace jobgauge::proc
