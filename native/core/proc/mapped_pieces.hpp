#pragma once

#include <functional>

#include "core/proc/open_files.hpp"

namespace jobgauge::proc {

// Calls `visit` for each piece of a mapped file whose first page the process has mapped. A piece is the 64
// KiB that the kernel maps at one fault. Of a large file only a few hundred pieces are looked at, always the
// same ones, and each has the size of all that it stands for. This is for a background thread.
void for_each_mapped_piece(int proc_root, pid_t pid, const std::function<void(const FileInUse&)>& visit);

}  // namespace jobgauge::proc
