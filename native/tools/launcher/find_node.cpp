#include "tools/launcher/find_node.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/os/read_file.hpp"
#include "core/text.hpp"
#include "tools/failure.hpp"
#include "tools/launcher/installation.hpp"

namespace jobgauge::launcher {
namespace {

using NodeVersion = std::pair<std::int64_t, std::int64_t>;

// This is the range of `engines` in package.json.
bool is_supported(NodeVersion version) {
  return (version.first == 20 && version.second >= 19) || version >= NodeVersion{22, 12};
}

// Runs `node --version`, which answers before it sets up V8.
std::optional<NodeVersion> version_of(const std::string& node) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const Descriptor answer(ends[0]);
  Descriptor output(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return std::nullopt;
  if (pid == 0) {
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    exec_as_node({node, "--version"});
    _exit(1);
  }
  output.close();
  const std::string text = '\n' + read_to_end(answer).value_or("");
  waitpid(pid, nullptr, 0);

  // The loader may have put a warning before the line with the version.
  const size_t start = text.find("\nv");
  if (start == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view(text).substr(start + 2);
  const auto first = parse_number(take_until(rest, '.'));
  const auto second = parse_number(rest);
  if (!first || !second) return std::nullopt;
  return NodeVersion{*first, *second};
}

bool is_executable(const std::string& path) { return access(path.c_str(), X_OK) == 0; }

bool is_usable(const std::string& node) {
  const auto version = is_executable(node) ? version_of(node) : std::nullopt;
  return version && is_supported(*version);
}

std::vector<std::string> on_search_path(const std::string& name) {
  if (name.find('/') != std::string::npos) return {name};
  const char* given = std::getenv("PATH");
  const std::string folders = std::string(given != nullptr ? given : "") + ":/usr/local/bin:/usr/bin";
  std::vector<std::string> paths;
  for (std::string_view rest = folders; !rest.empty();) {
    const std::string_view folder = take_until(rest, ':');
    if (!folder.empty() && folder.front() == '/') paths.push_back(std::string(folder) + '/' + name);
  }
  return paths;
}

// The user may have chosen a wrapper that knows no --version, so only a Node that is too old is passed over.
std::optional<std::string> chosen_node() {
  const char* chosen = std::getenv("JOBGAUGE_NODE");
  if (chosen == nullptr || *chosen == '\0') return std::nullopt;
  for (const std::string& path : on_search_path(chosen)) {
    if (!is_executable(path)) continue;
    const auto version = version_of(path);
    if (!version || is_supported(*version)) return path;
  }
  return std::nullopt;
}

// node.txt has Node's size, a space and its path, which may be relative to dist/. A compute node can have
// another Node at that path, and the size tells that without the time that it takes to ask.
std::optional<std::string> remembered_node() {
  const std::string record = read_file(installed("node.txt")).value_or("");
  std::string_view rest = record;
  const auto size = parse_number(take_until(rest, ' '));
  std::string path(take_until(rest, '\n'));
  if (!size || path.empty()) return std::nullopt;
  if (path.front() != '/') path = installed(path.c_str());
  struct stat status {};
  const bool is_same = stat(path.c_str(), &status) == 0 && status.st_size == *size && is_executable(path);
  if (is_same || is_usable(path)) return path;
  return std::nullopt;
}

// npm may have been told to run no install script, and then the owner's first use of jobgauge makes node.txt.
void remember(const std::string& node) {
  struct stat dist {};
  struct stat status {};
  if (stat(installed("").c_str(), &dist) != 0 || dist.st_uid != geteuid() || stat(node.c_str(), &status) != 0)
    return;
  const Descriptor file(open(installed("node.txt").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  write_whole(file.get(), std::to_string(status.st_size) + ' ' + node + '\n');
}

}  // namespace

std::optional<std::string> find_node() {
  if (auto node = chosen_node()) return node;
  if (auto node = remembered_node()) return node;
  std::vector<std::string> others = on_search_path("node");
  const std::string dist = installed("");
  const size_t prefix_size = dist.rfind("/lib/node_modules/jobgauge/dist/");
  if (prefix_size != std::string::npos)
    others.insert(others.begin(), dist.substr(0, prefix_size) + "/bin/node");
  for (const std::string& node : others) {
    if (!is_usable(node)) continue;
    remember(node);
    return node;
  }
  return std::nullopt;
}

}  // namespace jobgauge::launcher
