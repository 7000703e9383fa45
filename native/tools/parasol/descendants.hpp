#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace jobgauge::parasol {

// Returns the whole file, or nothing if it cannot be read to its end.
std::optional<std::string> read_file(const std::string& path);

// Returns the descendants of this process. If it is a subreaper, that is everything that it has started and
// that is still there.
std::vector<pid_t> descendants();

}  // namespace jobgauge::parasol
