#include "core/sampling/without_neighbours.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <csignal>
#include <vector>

#include "core/cgroup/cgroup_reader.hpp"
#include "mock_hierarchy.hpp"

namespace jobgauge::cgroup {
namespace {

struct IdleChild {
  IdleChild() {
    if (pid == 0) _exit(pause());
  }
  IdleChild(const IdleChild&) = delete;
  IdleChild& operator=(const IdleChild&) = delete;
  ~IdleChild() {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }

  pid_t pid = fork();
};

// Returns the command's figure when cache comes a while after a neighbour has gone.
double needed_with_cache_after(Nanos pause) {
  MockJob mock(Version::kV2);
  const IdleChild launcher;
  // A neighbour that was smaller than the cache would leave the job's peak to the command.
  const std::vector<char> inherited(64 * kMiB, 'x');
  std::optional<IdleChild> neighbour(std::in_place);
  std::ofstream(mock.job.folder() + "/cgroup.procs") << neighbour->pid << '\n';
  mock.job.heap(4000);
  WithoutNeighbours command(std::make_unique<CgroupReader>(CgroupSpec{mock.version, mock.job.folder()}),
                            {"/proc", launcher.pid, true}, {"OURS", "ANY"});
  const auto tick_for = [&](Nanos time) {
    for (const Nanos end = mock.now + time; mock.now < end;)
      command.read(mock.now += 10 * kMillisecond, Depth::kTick);
  };
  // It goes just after a period of the recent peak has begun.
  tick_for(3030 * kMillisecond);
  REQUIRE(in_mib(command.reading().others) >= 64);
  neighbour.reset();
  mock.job.heap(50);
  tick_for(pause);
  for (const auto& [heap, cache] : {std::pair(53, 0), {56, 0}, {60, 0}, {60, 40}}) {
    mock.job.heap(heap).cache(cache);
    command.read(mock.now += kMillisecond, Depth::kTick);
  }
  return in_mib(command.reading().needed);
}

TEST_CASE("cache does not set a command's peak just after a large neighbour has gone") {
  for (Nanos pause = kSecond; pause < 2 * kSecond; pause += 130 * kMillisecond)
    CHECK(needed_with_cache_after(pause) <= 60);
}

}  // namespace
}  // namespace jobgauge::cgroup
