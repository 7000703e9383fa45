// /proc/PID/maps
//
//   7f2c4a000000-7f2c51800000 r--s 00100000 fe:00 1837    /data/index
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "core/proc/open_files.hpp"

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

// Calls `visit` for each piece of those whose first page the process has mapped. A piece is the 64 KiB
// that the kernel maps at one fault. Of a large file only a few hundred pieces are looked at, always the
// same ones, and each has the size of all that it stands for. This is for a background thread.
void for_each_mapped_piece(int proc_root, pid_t pid, const std::function<void(const FileInUse&)>& visit);

}  // namespace jobgauge::proc
