// spike: the workload of `jobgauge bench`. It makes memory spikes of a known size and length.
//
// Each line of input, "MIB HOLD_US REST_US HUGE", is one spike: rest, touch that much new memory (in huge
// pages if HUGE is 1 and the kernel allows), hold it, and free it. Each line of output gives the
// CLOCK_MONOTONIC nanoseconds at which that spike began to grow and at which it had been freed. An empty
// line of input flushes the output.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>

#include "core/os/clock.hpp"
#include "core/text.hpp"

namespace jobgauge {
namespace {

void pause_for(Nanos time) {
  if (time == 0) return;
  const timespec length = to_timespec(time);
  nanosleep(&length, nullptr);
}

bool make_spike(Bytes size, Nanos hold, bool huge) {
  const auto length = static_cast<size_t>(size);
  void* region = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) return false;
  madvise(region, length, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  for (size_t offset = 0; offset < length; offset += page) static_cast<volatile char*>(region)[offset] = 1;
  pause_for(hold);
  return munmap(region, length) == 0;
}

}  // namespace
}  // namespace jobgauge

int main() {
  using namespace jobgauge;
  prctl(PR_SET_TIMERSLACK, 1);
  std::array<char, 128> buffer{};
  while (std::fgets(buffer.data(), buffer.size(), stdin) != nullptr) {
    std::string_view line = buffer.data();
    if (line == "\n") {
      if (std::fflush(stdout) != 0) return 1;
      continue;
    }
    const auto next_number = [&line] { return parse_number(take_until(line, ' ')).value_or(0); };
    const Bytes size = next_number() * kMiB;
    const Nanos hold = next_number() * kMicrosecond;
    pause_for(next_number() * kMicrosecond);

    const Nanos began = monotonic_now();
    if (!make_spike(size, hold, next_number() == 1)) {
      std::perror("spike");
      return 1;
    }
    if (std::printf("%" PRId64 " %" PRId64 "\n", began, monotonic_now()) < 0) return 1;
  }
  return 0;
}
