// /proc/PID/stat
//
//   3173 (a (name)) R 3137 3137 1444 0 -1 4194304 102 0 3 9 41 7 120 15 20 0 1 0 187020 3133440 390 ...
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "core/proc/path.hpp"
#include "core/units.hpp"

namespace jobgauge::proc {

struct Usage {
  Nanos user = 0;
  Nanos system = 0;
  std::int64_t major_faults = 0;

  Usage& operator+=(const Usage& other) {
    user += other.user;
    system += other.system;
    major_faults += other.major_faults;
    return *this;
  }
};

struct Stat {
  std::string name;
  char state = '?';
  pid_t parent = 0;
  pid_t session = 0;
  // The time is in ticks since the host started.
  std::int64_t started_at = 0;
  // Whether the process has forked and not exec'd, so it may share its parent's anonymous pages.
  bool is_fork = false;
  // The id is that of a thread other than a process's first.
  bool is_thread = false;
  // Whether the process has been killed, or has begun to exit.
  bool is_dying = false;
  // Whether it ignores SIGCHLD, so that what its children use is added to nobody's `reaped`.
  bool ignores_children = false;
  std::int64_t threads = 0;
  // The number of the CPU that it last ran on, or is queued for.
  std::int64_t cpu = 0;
  std::int64_t minor_faults = 0;
  // Every process has some faults, so this changes whenever a child has been waited for.
  std::int64_t reaped_minor_faults = 0;
  Usage own;
  // The usage of the descendants that the process has waited for.
  Usage reaped;

  [[nodiscard]] Nanos cpu_with_reaped() const { return own.user + own.system + reaped.user + reaped.system; }
  [[nodiscard]] std::int64_t minor_faults_with_reaped() const { return minor_faults + reaped_minor_faults; }
  // A first thread that has exited looks like a zombie while the others run.
  [[nodiscard]] bool exited() const { return (state == 'Z' || state == 'X') && threads <= 1; }
  // Whether it is being waited for, so that its parent's counters may include it already.
  [[nodiscard]] bool is_reaped() const { return state == 'X' && exited(); }
};

std::optional<Stat> parse_stat(std::string_view text);

inline std::optional<Stat> read_stat(int proc_root, pid_t pid) {
  return open_file(proc_root, pid, "stat").read(parse_stat);
}

}  // namespace jobgauge::proc
