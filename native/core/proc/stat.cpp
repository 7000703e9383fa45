#include "core/proc/stat.hpp"

#include <array>
#include <csignal>

#include "core/os/clock.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

// Numbered as in proc_pid_stat(5).
enum Field : size_t {
  kState = 3,
  kParent = 4,
  kSession = 6,
  kFlags = 9,
  kMinorFaults = 10,
  kReapedMinorFaults = 11,
  kMajorFaults = 12,
  kReapedMajorFaults = 13,
  kUser = 14,
  kSystem = 15,
  kReapedUser = 16,
  kReapedSystem = 17,
  kThreads = 20,
  kStartedAt = 22,
  kPendingSignals = 31,
  kIgnoredSignals = 33,
  kExitSignal = 38,
  kCpu = 39,
};

constexpr std::int64_t kForkedWithoutExec = 0x40;
constexpr std::int64_t kExitingOrSignalled = 0x404;

}  // namespace

std::optional<Stat> parse_stat(std::string_view text) {
  // The name may hold spaces and brackets, so the fields are counted from the last bracket.
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  std::string_view name = text.substr(0, name_end);
  take_until(name, '(');
  text.remove_prefix(name_end + 2);
  std::array<std::string_view, kCpu + 1> fields;
  for (size_t field = kState; field <= kCpu; ++field) fields[field] = take_until(text, ' ');
  if (fields[kState].empty() || fields[kExitSignal].empty()) return std::nullopt;

  const auto number = [&](Field field) { return parse_number(fields[field]).value_or(0); };
  const auto time = [&](Field field) { return std::min(number(field), kNever / kUserTick) * kUserTick; };
  const auto has_signal = [&](Field field, int signal) { return (number(field) >> (signal - 1) & 1) != 0; };
  Stat stat;
  stat.name = name;
  stat.state = fields[kState].front();
  stat.parent = static_cast<pid_t>(number(kParent));
  stat.is_fork = (number(kFlags) & kForkedWithoutExec) != 0;
  stat.is_thread = fields[kExitSignal] == "-1";
  stat.threads = number(kThreads);
  stat.cpu = number(kCpu);
  stat.session = static_cast<pid_t>(number(kSession));
  stat.started_at = number(kStartedAt);
  stat.minor_faults = number(kMinorFaults);
  stat.reaped_minor_faults = number(kReapedMinorFaults);
  // A first thread that has exited keeps its flag while the others run.
  const bool has_left_alone = stat.state == 'Z' && stat.threads > 1;
  stat.is_dying = !has_left_alone &&
                  ((number(kFlags) & kExitingOrSignalled) != 0 || has_signal(kPendingSignals, SIGKILL));
  stat.ignores_children = has_signal(kIgnoredSignals, SIGCHLD);
  stat.own = {time(kUser), time(kSystem), number(kMajorFaults)};
  stat.reaped = {time(kReapedUser), time(kReapedSystem), number(kReapedMajorFaults)};
  return stat;
}

}  // namespace jobgauge::proc
