#include "tools/launcher/installation.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "tools/failure.hpp"

namespace jobgauge::launcher {

std::string installed(const char* relative_path) {
  std::array<char, PATH_MAX> buffer{};
  if (readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) < 0) fail("read /proc/self/exe");
  std::string path = buffer.data();
  path.erase(path.rfind('/'));
  path.erase(path.rfind('/') + 1);
  return path + relative_path;
}

void exec_node(std::vector<std::string> options, const char* script, char** arguments, int failure_status) {
  const char* chosen = std::getenv("JOBGAUGE_NODE");
  std::string node = chosen != nullptr && *chosen != '\0' ? chosen : "node";
  options.push_back(installed(script));

  std::vector<char*> words{node.data()};
  for (std::string& option : options) words.push_back(option.data());
  for (char** argument = arguments; *argument != nullptr; ++argument) words.push_back(*argument);
  words.push_back(nullptr);

  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).substr(0, 5) != "NODE_") variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  execvpe(node.c_str(), words.data(), variables.data());
  complain("cannot run " + node + ": " + std::strerror(errno) +
           ". Put Node.js 20.19 or newer on PATH, or set JOBGAUGE_NODE to its path.");
  _exit(failure_status);
}

}  // namespace jobgauge::launcher
