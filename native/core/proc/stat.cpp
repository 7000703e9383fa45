#include "core/proc/stat.hpp"

#include <array>

#include "core/os/clock.hpp"
#include "core/text.hpp"

namespace jobgauge::proc {
namespace {

// Numbered as in proc_pid_stat(5).
enum Field : size_t {
  kState = 3,
  kParent = 4,
  kFlags = 9,
  kMajorFaults = 12,
  kReapedMajorFaults = 13,
  kUser = 14,
  kSystem = 15,
  kReapedUser = 16,
  kReapedSystem = 17,
  kThreads = 20,
  kExitSignal = 38,
};

constexpr std::int64_t kForkedWithoutExec = 0x40;

}  // namespace

std::optional<Stat> parse_stat(std::string_view text) {
  // The name may hold spaces and brackets, so the fields are counted from the last bracket.
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  text.remove_prefix(name_end + 2);
  std::array<std::string_view, kExitSignal + 1> fields;
  for (size_t field = kState; field <= kExitSignal; ++field) fields[field] = take_until(text, ' ');
  if (fields[kState].empty() || fields[kExitSignal].empty()) return std::nullopt;

  const auto number = [&](Field field) { return parse_number(fields[field]).value_or(0); };
  const auto time = [&](Field field) { return std::min(number(field), kNever / kUserTick) * kUserTick; };
  Stat stat;
  stat.state = fields[kState].front();
  stat.parent = static_cast<pid_t>(number(kParent));
  stat.is_fork = (number(kFlags) & kForkedWithoutExec) != 0;
  stat.is_thread = fields[kExitSignal] == "-1";
  stat.threads = number(kThreads);
  stat.own = {time(kUser), time(kSystem), number(kMajorFaults)};
  stat.reaped = {time(kReapedUser), time(kReapedSystem), number(kReapedMajorFaults)};
  return stat;
}

}  // namespace jobgauge::proc
