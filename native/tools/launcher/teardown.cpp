#include "tools/launcher/teardown.hpp"

#include <csignal>
#include <set>

#include "core/os/clock.hpp"
#include "tools/descendants.hpp"

namespace jobgauge::launcher {
namespace {

constexpr Nanos kKillAfter = 5 * kSecond;
// A process that outlasts SIGKILL by this long is stuck in the kernel, or is another user's.
constexpr Nanos kGiveUpAfter = 2 * kSecond;

}  // namespace

Teardown::Teardown(pid_t spared) : spared_(spared), kill_at_(monotonic_now() + kKillAfter) {
  // They are all stopped first, so that none can fork a child that the signal would miss.
  std::set<pid_t> stopped;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const pid_t pid : descendants()) {
      if (pid != spared_ && stopped.count(pid) == 0 && kill(pid, SIGSTOP) == 0) {
        stopped.insert(pid);
        found_more = true;
      }
    }
  }
  for (const int signal : {SIGTERM, SIGCONT}) {
    for (const pid_t pid : stopped) kill(pid, signal);
  }
}

void Teardown::advance() {
  const Nanos now = monotonic_now();
  bool any_left = false;
  for (const pid_t pid : descendants()) {
    if (pid == spared_) continue;
    any_left = true;
    if (now >= kill_at_) kill(pid, SIGKILL);
  }
  deadline_ =
      any_left && now < kill_at_ + kGiveUpAfter ? std::max(kill_at_, now + 20 * kMillisecond) : kNever;
}

}  // namespace jobgauge::launcher
