#include "addon/own_process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "core/os/read_file.hpp"
#include "core/text.hpp"

namespace jobgauge::addon {

void outlive_job() {
  struct sigaction ignore {};
  ignore.sa_handler = SIG_IGN;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    // A real fault or an abort still ends the process: the kernel and libc override SIG_IGN for them.
    if (signal != SIGCHLD && signal != SIGSEGV) sigaction(signal, &ignore, nullptr);
  }
  prctl(PR_SET_PDEATHSIG, 0);
}

// A mapping in smaps begins like the first of these lines:
//
//   00400000-00b84000 r-xp 00000000 fe:01 1837  /usr/bin/node
//   Rss:                5120 kB
//   Anonymous:             0 kB
void shed_file_pages() {
  const std::string smaps = read_file("/proc/self/smaps").value_or("");
  std::string_view mapping;
  for (std::string_view rest = smaps; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    if (line.find(" r-") != std::string_view::npos && line.find(" /") != std::string_view::npos)
      mapping = line;
    const auto copied = find_field(line, "Anonymous", ':');
    if (!copied) continue;
    // A page that the loader has patched is this process's own copy, and would be lost.
    if (*copied == 0 && !mapping.empty()) {
      const auto address = [&](char end) {
        return std::stoul(std::string(take_until(mapping, end)), nullptr, 16);
      };
      const auto start = address('-');
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number.
      madvise(reinterpret_cast<void*>(start), address(' ') - start, MADV_DONTNEED);
    }
    mapping = {};
  }
}

}  // namespace jobgauge::addon
