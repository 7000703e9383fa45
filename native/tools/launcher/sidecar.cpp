#include "tools/launcher/sidecar.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <array>

#include "core/os/descriptor_table.hpp"
#include "core/os/read_file.hpp"
#include "tools/launcher/channel.hpp"
#include "tools/launcher/installation.hpp"
#include "tools/launcher/limits.hpp"

namespace jobgauge::launcher {
namespace {

void arrange_descriptors(const Descriptor& control, const Descriptor& diagnostics,
                         const Inheritance& inheritance) {
  Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  std::array wanted{null.get(), null.get(), diagnostics.get(), control.get(), STDOUT_FILENO, STDERR_FILENO};
  for (int& fd : wanted) fd = fcntl(fd, F_DUPFD_CLOEXEC, wanted.size());
  inheritance.close_descriptors();
  // `null` may have one of the wanted numbers, so it must be closed before they are given out.
  null.close();
  for (size_t number = 0; number < wanted.size(); ++number) {
    if (dup2(wanted[number], static_cast<int>(number)) < 0) fail("pass descriptors to Node", 1);
  }
}

}  // namespace

Sidecar::Sidecar(char** arguments, Descriptor control, const Inheritance& inheritance) {
  SocketPair ends = socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  if (fork_.enter("cannot start Node")) {
    setsid();
    // A Node that hangs as it starts is not to be left behind. Once it runs our code, it undoes this.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const std::vector<std::string> options = fit_limits_to_node();
    arrange_descriptors(control, ends.theirs, inheritance);
    grow_descriptor_table();
    exec_script(options, "cli/sidecar.cjs", arguments);
  }
  diagnostics_ = std::move(ends.ours);
}

// Looks are counted, and not time, so that a job that was suspended meanwhile is given no less.
bool Sidecar::seems_hung() {
  constexpr int kMostIdleLooks = 5 * kSecond / kLookPeriod;
  constexpr int kMostLooks = 120 * kSecond / kLookPeriod;
  // The line has the process's state, faults and CPU time.
  std::string stat = read_file("/proc/" + std::to_string(pid()) + "/stat").value_or("");
  const bool is_idle = stat == last_stat_ && stat.find(") S ") != std::string::npos;
  last_stat_ = std::move(stat);
  idle_looks_ = is_idle ? idle_looks_ + 1 : 0;
  return idle_looks_ >= kMostIdleLooks || ++looks_ >= kMostLooks;
}

std::string Sidecar::crash_output() const {
  std::array<char, 4096> buffer;
  const ssize_t size = read(diagnostics_.get(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace jobgauge::launcher
