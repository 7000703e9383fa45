#include "tools/launcher/installation.hpp"

#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "core/os/error.hpp"
#include "tools/failure.hpp"
#include "tools/launcher/find_node.hpp"

namespace jobgauge::launcher {

std::string installed(const char* relative_path) {
  std::array<char, PATH_MAX> buffer{};
  if (readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) < 0)
    throw_errno("cannot read /proc/self/exe");
  std::string path = buffer.data();
  path.erase(path.rfind('/'));
  path.erase(path.rfind('/') + 1);
  return path + relative_path;
}

void exec_as_node(std::vector<std::string> words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();

  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).substr(0, 5) != "NODE_") variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  execve(pointers.front(), pointers.data(), variables.data());
}

void exec_script(const std::vector<std::string>& options, const char* script, char** arguments) {
  const auto node = find_node();
  if (!node) {
    complain(
        "found no Node.js 20.19, or 22.12 or newer, that runs. Put one on PATH, or set JOBGAUGE_NODE to its "
        "path.");
    _exit(1);
  }
  std::vector<std::string> words{*node};
  words.insert(words.end(), options.begin(), options.end());
  words.push_back(installed(script));
  while (*arguments != nullptr) words.emplace_back(*arguments++);
  exec_as_node(std::move(words));
  fail("run " + *node, 1);
}

}  // namespace jobgauge::launcher
