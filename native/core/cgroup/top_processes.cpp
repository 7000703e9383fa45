#include "core/cgroup/top_processes.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "core/cgroup/process_list.hpp"
#include "core/os/allowance.hpp"
#include "core/os/pages.hpp"
#include "core/proc/memory.hpp"
#include "core/proc/path.hpp"
#include "core/proc/program_name.hpp"

namespace jobgauge::cgroup {
namespace {

// A count is repeated this often, or sooner when memory has grown by 2% of what the cgroup may use.
constexpr Nanos kSteadyPeriod = 5 * kSecond;
// The pause after a count is this many times its CPU time.
constexpr int kPausePerCost = 200;

std::optional<std::string> parse_comm(std::string_view text) {
  return std::string(text.substr(0, text.rfind('\n')));
}

}  // namespace

TopProcesses::TopProcesses(int proc_root)
    : proc_root_(proc_root), host_memory_(sysconf(_SC_PHYS_PAGES) * page_size()) {}

bool TopProcesses::count_if_due(Nanos now, const Hierarchy& memory) {
  const Bytes room = std::min(memory.reclaims_at(), host_memory_);
  const Bytes cache = memory.parts().cache;
  lowest_ = std::min(lowest_, memory.needed());
  if (std::max(memory.needed(), memory.usage() - cache) < room / 2 || now < affordable_at_) return false;
  if (memory.needed() - lowest_ < room / 50 && now - taken_at_ < kSteadyPeriod) return false;

  affordable_at_ = now + kPausePerCost * cost_of([&] { count(memory.root()); });
  lowest_ = memory.needed();
  return true;
}

void TopProcesses::confirm(Nanos now) {
  largest_.swap(counted_);
  taken_at_ = now;
}

void TopProcesses::count(const Group& root) {
  std::vector<ProcessSize> all;
  for (const pid_t pid : processes_of(root)) {
    const auto statm = proc::open_file(proc_root_, pid, "statm").read(proc::parse_statm);
    if (statm) all.push_back({pid, statm->anonymous + statm->backed});
  }
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.resident > b.resident; });

  counted_.clear();
  for (const ProcessSize& process : all) {
    if (counted_.size() == kKept || process.resident == 0) break;
    auto name = proc::open_file(proc_root_, process.pid, "comm").read(parse_comm);
    if (name)
      counted_.push_back(
          {process.pid, process.resident, proc::read_program_name(proc_root_, process.pid, *name)});
  }
}

}  // namespace jobgauge::cgroup
