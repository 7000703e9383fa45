// gpu-reader PERIOD_MS power|no-power SYS_DIR PROC_DIR
//
// Prints a round of the node's GPUs every PERIOD_MS and whenever their memory has grown, or just one if that
// is 0. core/gpu/round.hpp has the format. It is a program of its own because a driver can hang whoever calls
// it.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <string>

#include "core/os/clock.hpp"
#include "core/os/folder.hpp"
#include "core/text.hpp"
#include "tools/gpu/drm.hpp"
#include "tools/gpu/nvidia.hpp"
#include "tools/gpu/pace.hpp"

namespace jobgauge::gpu {
namespace {

// If this process gets stuck, it must not keep a pipe of the job open.
void close_inherited_files() {
  for_each_entry(AT_FDCWD, "/proc/self/fd", DT_LNK, [](int folder, const char* name) {
    const auto fd = static_cast<int>(parse_number(name).value_or(0));
    if (fd > STDERR_FILENO && fd != folder) close(fd);
  });
}

bool print(const std::string& text) {
  return std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

int read_rounds(Nanos period, bool reads_power, const std::string& sys_dir, const std::string& proc_dir) {
  Nvidia nvidia(reads_power);
  Drm drm(sys_dir, proc_dir);
  if (nvidia.is_installed() && !nvidia.problem().empty()) print("problem " + nvidia.problem() + "\n");
  Pace pace(period);
  for (Nanos before = 0;;) {
    const Nanos began = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    Round round{nvidia.read(monotonic_now())};
    const bool has_nvidia = !round.devices.empty();
    const bool is_in_use = std::any_of(round.devices.begin(), round.devices.end(),
                                       [](const Device& device) { return !device.processes.empty(); });
    for (Device& device : drm.read(monotonic_now())) {
      if (has_nvidia) device.index.reset();
      round.devices.push_back(std::move(device));
    }
    if (round.devices.empty() && period != 0) return nvidia.is_installed() ? 1 : kNothingToRead;
    round.to = monotonic_now();
    round.from = before == 0 ? round.to - period : before;
    // The first round finds the devices, and costs more than any other.
    if (before != 0) pace.note_round(round.to, read_clock(CLOCK_PROCESS_CPUTIME_ID) - began);
    round.pause = pace.pause();
    before = round.to;
    if (!print(format_round(round)) || period == 0) return 0;
    if (has_nvidia)
      pace.wait_unless([&] { return nvidia.has_grown(); }, is_in_use);
    else
      pace.wait();
  }
}

}  // namespace
}  // namespace jobgauge::gpu

int main(int count, char** words) {
  using namespace jobgauge;
  const auto period_ms = count == 5 ? parse_number(words[1]) : std::nullopt;
  if (!period_ms) {
    (void)std::fputs("usage: gpu-reader PERIOD_MS power|no-power SYS_DIR PROC_DIR\n", stderr);
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  gpu::close_inherited_files();
  return gpu::read_rounds(*period_ms * kMillisecond, std::string(words[2]) == "power", words[3], words[4]);
}
