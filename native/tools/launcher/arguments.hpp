#pragma once

#include <string>
#include <vector>

namespace jobgauge::launcher {

// What the launcher must know of the words after `run` if Node, which parses them properly, cannot start.
// A test holds this to the options that `run` defines.
struct RunArguments {
  explicit RunArguments(char** words);

  // The command is the last so many words. That is 0 if there is no command, or if help was asked for.
  int word_count = 0;
  // The names given to --summary and --html.
  std::vector<std::string> reports;
};

}  // namespace jobgauge::launcher
