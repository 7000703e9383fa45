#pragma once

#include <string>
#include <vector>

namespace jobgauge::launcher {

// Returns the path of a file in the package's dist folder, even if this program was called through a link.
std::string installed(const char* relative_path);

// Becomes Node, running one of the package's scripts, or exits with `failure_status`.
//
// Node is $JOBGAUGE_NODE, or else the one on PATH. It does not get the NODE_ variables, which are meant
// for the user's own programs: NODE_OPTIONS could break us, and NODE_EXTRA_CA_CERTS doubles start-up.
[[noreturn]] void exec_node(std::vector<std::string> options, const char* script, char** arguments,
                            int failure_status);

}  // namespace jobgauge::launcher
