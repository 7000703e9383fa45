#include "tools/launcher/limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "core/os/read_file.hpp"
#include "core/text.hpp"

namespace jobgauge::launcher {
namespace {

constexpr std::int64_t kLeastTasks = 32;

// `path` is that of a cgroup in the hierarchy that is mounted at `root`.
bool cgroups_have_room(const std::string& root, std::string path) {
  const auto number_in = [&](const char* file) {
    return parse_number(read_file(root + path + file).value_or(""));
  };
  for (;; path.erase(path.rfind('/'))) {
    const auto most = number_in("/pids.max");
    if (most && *most - number_in("/pids.current").value_or(0) < kLeastTasks) return false;
    if (path.find('/') == std::string::npos) return true;
  }
}

// Sets the soft limit to `wanted` or to the hard limit, whichever is lower, and returns what it is now.
rlim_t set_soft_limit(decltype(RLIMIT_AS) resource, rlim_t wanted) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return RLIM_INFINITY;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  setrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

bool has_room_for_tasks() {
  rlimit limit{};
  // The kernel does not hold root to this limit.
  if (getuid() != 0 && getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_cur < kLeastTasks) return false;

  const std::string membership = read_file("/proc/self/cgroup").value_or("");
  bool has_room = true;
  for_each_field(membership, ':', [&](std::string_view /*hierarchy*/, std::string_view path) {
    const std::string controller(take_until(path, ':'));
    if (controller.empty() || controller == "pids") {
      has_room &= cgroups_have_room("/sys/fs/cgroup/" + controller, std::string(path));
    }
  });
  return has_room;
}

std::vector<std::string> fit_limits_to_node() {
  constexpr rlim_t kMiB = rlim_t{1} << 20U;
  for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC}) {
    set_soft_limit(resource, RLIM_INFINITY);
  }
  set_soft_limit(RLIMIT_CORE, 0);
  // Node normally reserves about a gigabyte of addresses, for compiled code and for each thread's heap and
  // stack, but can do without most of that.
  const rlim_t addresses = set_soft_limit(RLIMIT_AS, RLIM_INFINITY);
  const bool is_tight = std::min(addresses, set_soft_limit(RLIMIT_DATA, RLIM_INFINITY)) < 4096 * kMiB;
  // Each thread's stack is as large as this limit.
  set_soft_limit(RLIMIT_STACK, (is_tight ? 2 : 8) * kMiB);
  if (!is_tight) return {};
  setenv("MALLOC_ARENA_MAX", "1", 1);
  return {"--jitless", "--v8-pool-size=1"};
}

}  // namespace jobgauge::launcher
