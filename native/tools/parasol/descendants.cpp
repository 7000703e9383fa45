#include "tools/parasol/descendants.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <memory>

#include "core/os/descriptor.hpp"
#include "core/text.hpp"

namespace jobgauge::parasol {
namespace {

void add_children(pid_t parent, std::vector<pid_t>& found) {
  const std::string threads = "/proc/" + std::to_string(parent) + "/task/";
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(threads.c_str()), closedir);
  if (!folder) return;
  while (const dirent* thread = readdir(folder.get())) {
    if (thread->d_name[0] == '.') continue;
    const std::string children = read_file(threads + thread->d_name + "/children").value_or("");
    for (std::string_view rest = children; !rest.empty();) {
      if (const auto pid = parse_number(take_until(rest, ' '))) found.push_back(static_cast<pid_t>(*pid));
    }
  }
}

}  // namespace

std::optional<std::string> read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(file.get(), buffer.data(), buffer.size())) != 0;) {
    if (size < 0) return std::nullopt;
    text.append(buffer.data(), static_cast<size_t>(size));
  }
  return text;
}

std::vector<pid_t> descendants() {
  std::vector<pid_t> found;
  add_children(getpid(), found);
  for (size_t next = 0; next < found.size(); ++next) add_children(found[next], found);
  return found;
}

}  // namespace jobgauge::parasol
