// A process's memory, from three files in /proc/PID. Each costs more to read than the one to its left.
//
//   statm (pages)           status              smaps_rollup
//   765 390 362 5 0 90 0    RssShmem:  0 kB     Pss_Anon:   112 kB
//                           VmSwap:    0 kB     Pss_Shmem:    0 kB
//                                               Anonymous:  112 kB
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace jobgauge::proc {

struct Statm {
  // The size of the address space, which is zero for a process that has exited.
  Bytes mapped = 0;
  Bytes anonymous = 0;
  // Resident pages of files and of shared memory together.
  Bytes backed = 0;
};

struct Status {
  Bytes address_space = 0;
  Bytes peak_address_space = 0;
  // The part of the address space that is private and can be written.
  Bytes data = 0;
  // The part of it that is code, besides the program's own.
  Bytes libraries = 0;
  Bytes shared = 0;
  Bytes swapped = 0;
  // The resident pages of the files that the process has mapped.
  Bytes mapped_files = 0;
  // The most of those that can be locked in memory. The file does not say what kind of page is.
  Bytes locked_files = 0;
  Bytes anonymous = 0;
  // The kernel's peak of all the resident pages since the process's last exec.
  Bytes peak_resident = 0;
  // What the kernel holds for the process and cannot drop: its page tables, and the stacks of its threads.
  Bytes in_kernel = 0;
  std::int64_t threads = 0;
  std::string name;
};

struct Rollup {
  // Anonymous memory, swapped or not, that is other processes' share of pages held in common.
  Bytes anonymous_of_others = 0;
  // This process's proportional share of shared memory.
  Bytes shared = 0;
  // Its proportional share of mapped files.
  Bytes files = 0;
  // Its proportional share of the anonymous memory that has not been given back with MADV_FREE.
  Bytes in_use = 0;
};

std::optional<Statm> parse_statm(std::string_view text);
std::optional<Status> parse_status(std::string_view text);
// Returns nothing before Linux 5.3, which does not split the proportional size by kind.
std::optional<Rollup> parse_rollup(std::string_view text);

}  // namespace jobgauge::proc
