// /proc/PID/maps
//
//   7f2c4a000000-7f2c51800000 r--s 00100000 fe:00 1837    /data/index
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/units.hpp"

namespace jobgauge::proc {

// The addresses at which a part of a file is mapped, and the offset of that part.
struct Mapping {
  Bytes start = 0;
  Bytes end = 0;
  Bytes offset = 0;
  std::string_view path;
};

// Gives the mappings of files, without the many small ones of programs and libraries.
std::vector<Mapping> parse_mappings(std::string_view maps);

// Gives the size of the threads' stacks, which are known by the guard pages below them. The kernel can merge
// a stack with the mapping above it, so none counts for more than the usual 8 MiB.
Bytes size_of_stacks(std::string_view maps);

// `smaps` is the text of /proc/PID/smaps. Gives the resident anonymous memory of the mappings that begin
// below `address`, and that of the rest.
std::pair<Bytes, Bytes> anonymous_around(std::string_view smaps, Bytes address);

// Gives no text for a process that has gone, or that may not be looked into.
std::string read_maps(int proc_root, pid_t pid, const char* file = "maps");

}  // namespace jobgauge::proc
