#include "tools/launcher/sidecar.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "core/os/descriptor_table.hpp"
#include "tools/launcher/channel.hpp"
#include "tools/launcher/installation.hpp"

namespace jobgauge::launcher {
namespace {

// Raises the sidecar's soft limits, because the user meant them for the command.
void lift_limits() {
  for (const auto resource :
       {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

// Returns the options that make Node fit under a hard `ulimit -v`. It normally reserves about a gigabyte of
// addresses, for compiled code and for each thread's heap and stack, but can do without most of that.
std::vector<std::string> fit_address_space() {
  constexpr rlim_t kAmple = rlim_t{4} << 30U;
  constexpr rlim_t kStack = rlim_t{2} << 20U;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >= kAmple) return {};
  setenv("MALLOC_ARENA_MAX", "1", 1);
  const rlimit stack{kStack, kStack};
  setrlimit(RLIMIT_STACK, &stack);
  return {"--jitless", "--v8-pool-size=1"};
}

void arrange_descriptors(const Descriptor& control, const Descriptor& diagnostics,
                         const Inheritance& inheritance) {
  Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  std::array wanted{null.get(), null.get(), diagnostics.get(), control.get(), STDOUT_FILENO, STDERR_FILENO};
  for (int& fd : wanted) fd = fcntl(fd, F_DUPFD_CLOEXEC, wanted.size());
  inheritance.close_descriptors();
  // `null` may have one of the wanted numbers, so it must be closed before they are given out.
  null.close();
  for (size_t number = 0; number < wanted.size(); ++number) {
    if (dup2(wanted[number], static_cast<int>(number)) < 0) fail("pass descriptors to Node");
  }
}

}  // namespace

Sidecar::Sidecar(char** arguments, Descriptor control, const Inheritance& inheritance) {
  SocketPair ends = socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  pid_ = fork();
  if (pid_ < 0) fail("start Node");
  if (pid_ == 0) {
    setsid();
    lift_limits();
    arrange_descriptors(control, ends.theirs, inheritance);
    grow_descriptor_table();
    exec_node(fit_address_space(), "cli/sidecar.cjs", arguments, kOwnFailure);
  }
  diagnostics_ = std::move(ends.ours);
}

std::string Sidecar::crash_output() const {
  std::array<char, 4096> buffer;
  const ssize_t size = read(diagnostics_.get(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace jobgauge::launcher
