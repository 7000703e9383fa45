// signal-witness: sits beside the command with every signal blocked, and says which have reached it.
//
// A signal sent to the launcher alone must be passed on to the command. One sent to the process group
// (Ctrl-C) or to every process of a job (scancel) must not be, since the command already has it. The two
// look the same to the launcher, but only the second kind also arrives here.
//
// It is a program of its own, and not a fork of the launcher, so that `pkill jobgauge` and
// `pidof jobgauge` do not find it. Its standard input is the launcher's socket.
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "core/os/folder.hpp"
#include "core/proc/path.hpp"
#include "core/proc/stat.hpp"
#include "tools/witness_protocol.hpp"

namespace jobgauge::witness {
namespace {

Answer take_pending_signals() {
  sigset_t all;
  sigfillset(&all);
  const timespec no_wait{};
  Answer answer;
  siginfo_t info{};
  while (answer.count < answer.signals.size() && sigtimedwait(&all, &info, &no_wait) > 0) {
    answer.signals[answer.count++] = {static_cast<std::uint32_t>(info.si_signo),
                                      static_cast<std::uint32_t>(info.si_pid)};
  }
  return answer;
}

// Continues the stopped launcher once the command runs again. Someone may continue the command by its own
// pid, and the launcher would never know.
void continue_launcher_with(pid_t command) {
  const pid_t launcher = getppid();
  const Descriptor proc_root = open_folder(AT_FDCWD, "/proc");
  const CounterFile stat_file = proc::open_file(proc_root.get(), command, "stat");
  pollfd next_request{STDIN_FILENO, POLLIN, 0};
  while (poll(&next_request, 1, 100) == 0) {
    const auto stat = stat_file.read(proc::parse_stat);
    if (!stat || stat->state != 'T') kill(launcher, SIGCONT);
  }
}

}  // namespace
}  // namespace jobgauge::witness

int main() {
  using namespace jobgauge::witness;
  Request request;
  while (recv(STDIN_FILENO, &request, sizeof request, 0) == sizeof request) {
    if (request.kind == Request::kStopping) continue_launcher_with(request.command);
    if (request.kind == Request::kReport) {
      const Answer answer = take_pending_signals();
      send(STDIN_FILENO, &answer, sizeof answer, MSG_NOSIGNAL);
    }
  }
  return 0;
}
