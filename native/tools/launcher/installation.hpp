#pragma once

#include <string>
#include <vector>

namespace jobgauge::launcher {

// Returns the path of a file in the package's dist folder, even if this program was called through a link.
std::string installed(const char* relative_path);

// Execs `words`, of which the first is the path of a Node, and returns if that fails. Node does not get the
// NODE_ variables, which are meant for the user's own programs: NODE_OPTIONS could break us, and
// NODE_EXTRA_CA_CERTS doubles start-up.
void exec_as_node(std::vector<std::string> words);

// Becomes Node, running one of the package's scripts, or says why not and exits 1.
[[noreturn]] void exec_script(const std::vector<std::string>& options, const char* script, char** arguments);

}  // namespace jobgauge::launcher
