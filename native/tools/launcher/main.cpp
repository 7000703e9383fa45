// jobgauge: the command that users type.
//
// By the time JavaScript runs, Node has reset ignored signals, raised the descriptor limit, closed
// inherited descriptors and decoded the arguments. So for `run` this program keeps all that for the
// command, and starts Node beside it. On a Parasol node it becomes parasol-wrapper. For
// everything else it becomes Node.
#include <fcntl.h>
#include <sys/prctl.h>

#include <optional>
#include <string_view>
#include <system_error>

#include "tools/failure.hpp"
#include "tools/launcher/arguments.hpp"
#include "tools/launcher/earlier_reports.hpp"
#include "tools/launcher/installation.hpp"
#include "tools/launcher/limits.hpp"
#include "tools/launcher/supervisor.hpp"

namespace jobgauge::launcher {
namespace {

// Gives up measuring, and becomes the command.
[[noreturn]] void run_alone(char** words, const std::string& reason) {
  const RunArguments arguments(words);
  complain(reason + (arguments.word_count > 0 ? "; the command runs unmeasured" : ""));
  if (arguments.word_count == 0) _exit(kOwnFailure);
  set_aside(arguments.reports);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  exec_command(words, arguments.word_count);
  fail("run the command", status_for(errno));
}

// `jobgauge run ...`
[[noreturn]] void run_with_sidecar(char** words) {
  if (!has_room_for_tasks()) run_alone(words, "the limit on processes leaves no room for the sampler");
  std::optional<Inheritance> inheritance;
  try {
    inheritance.emplace();
    SocketPair ends = socket_pair();
    Sidecar sidecar(words, std::move(ends.theirs), *inheritance);
    Supervisor(words, *inheritance, Channel(std::move(ends.ours)), &sidecar).run();
  } catch (const std::system_error& error) {
    if (inheritance) inheritance->restore_signals();
    run_alone(words, error.what());
  }
}

// `jobgauge --for-library COMMAND...`, as `measure()` starts it, with its socket as descriptor 3.
[[noreturn]] void run_for_library(char** words) {
  constexpr int kControl = 3;
  if (fcntl(kControl, F_SETFD, FD_CLOEXEC) != 0) fail("use descriptor 3");
  const Inheritance inheritance(kControl);
  Supervisor(words, inheritance, Channel(Descriptor(kControl)), nullptr).run();
}

// `jobgauge --for-parasol ATTEMPT`. A run's folder knows only where the `jobgauge` command is on the nodes,
// so its wrapper.sh comes here to find the wrapper. This call is part of format 1 of that folder.
[[noreturn]] void exec_parasol_wrapper(const char* attempt) {
  const std::string program = installed("libexec/parasol-wrapper");
  execl(program.c_str(), "parasol-wrapper", attempt, nullptr);
  fail("run " + program);
}

}  // namespace
}  // namespace jobgauge::launcher

int main(int count, char** arguments) try {
  using namespace jobgauge::launcher;
  const std::string_view subcommand = count > 1 ? arguments[1] : "";
  if (subcommand == "--for-parasol" && count == 3) exec_parasol_wrapper(arguments[2]);
  if (subcommand != "run" && subcommand != "--for-library") exec_script({}, "cli/main.cjs", arguments + 1);

  // Orphans become our children, so that their CPU time is counted and they stay in the tree.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (subcommand == "run") run_with_sidecar(arguments + 2);
  run_for_library(arguments + 2);
} catch (const std::exception& error) {
  jobgauge::complain(error.what());
  return jobgauge::kOwnFailure;
}
