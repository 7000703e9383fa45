#pragma once

#include <optional>
#include <string>

namespace jobgauge::launcher {

// Returns the path of the first of these that is a Node.js new enough for jobgauge:
//
//   1. $JOBGAUGE_NODE
//   2. the one that jobgauge was built or installed with, which dist/node.txt names
//   3. the one in the prefix that npm installed jobgauge into
//   4. each one on PATH, and then those of the system
//
// A job's PATH comes last, because it often has no Node, or the old one of a conda environment.
std::optional<std::string> find_node();

}  // namespace jobgauge::launcher
