#pragma once

#include <string>
#include <vector>

namespace jobgauge::launcher {

// Moves an earlier run's reports out of the way of a run that will write none, because Node cannot start.
// This is the twin of `expandName` and `OutputFile.setAside` in src/core/report/, and a test holds it to
// them.
void set_aside(const std::vector<std::string>& patterns);

}  // namespace jobgauge::launcher
