#include "core/proc/rollup_pass.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

#include "core/proc/path.hpp"

namespace jobgauge::proc {
namespace {

// A /proc with the processes 1 and 2. Each smaps_rollup is under a write lease, so the kernel blocks a thread
// that opens it until the lease is closed. Unlike a FIFO, a lease shows that a thread is waiting.
struct SlowProc {
  std::string folder = "/dev/shm/jobgauge-proc-XXXXXX";
  int root;
  Descriptor first_lease;
  Descriptor second_lease;

  SlowProc() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    root = root_at(folder);
    first_lease = add_process(1);
    second_lease = add_process(2);
  }
  SlowProc(const SlowProc&) = delete;
  SlowProc& operator=(const SlowProc&) = delete;
  ~SlowProc() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  // The process has as many KiB of shared memory as its pid.
  [[nodiscard]] Descriptor add_process(pid_t pid) const {
    const std::filesystem::path file = folder + '/' + std::to_string(pid) + "/smaps_rollup";
    std::filesystem::create_directory(file.parent_path());
    std::ofstream(file) << "Pss_Anon: 0 kB\nPss_Shmem: " << pid << " kB\nAnonymous: 0 kB\n";
    Descriptor lease(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    // The holder is sent a signal when someone waits, and this one is ignored by default.
    REQUIRE(fcntl(lease.get(), F_SETSIG, SIGURG) == 0);
    REQUIRE(fcntl(lease.get(), F_SETLEASE, F_WRLCK) == 0);
    return lease;
  }

  static bool has_reader(const Descriptor& lease) { return fcntl(lease.get(), F_GETLEASE) != F_WRLCK; }

  static bool has_thread() {
    const std::filesystem::directory_iterator threads("/proc/self/task");
    return std::any_of(begin(threads), end(threads), [](const auto& thread) {
      std::string name;
      std::ifstream(thread.path() / "comm") >> name;
      return name == "jobgauge-rollup";
    });
  }
};

TEST_CASE_FIXTURE(SlowProc,
                  "a pass is destroyed while the kernel holds its thread, which then reads no more") {
  std::optional<RollupPass> pass(std::in_place, root, std::vector<pid_t>{1, 2});
  while (!has_reader(first_lease)) std::this_thread::yield();
  pass.reset();
  CHECK(has_thread());

  first_lease.close();
  while (has_thread() && !has_reader(second_lease)) std::this_thread::yield();
  CHECK(!has_reader(second_lease));
}

TEST_CASE_FIXTURE(SlowProc, "a pass reads each process that is there") {
  const RollupPass pass(root, {1, 3, 2});
  CHECK(!pass.finished());
  first_lease.close();
  second_lease.close();
  while (!pass.finished()) std::this_thread::yield();

  REQUIRE(pass.result().size() == 3);
  CHECK(pass.result()[0].rollup.value_or(Rollup{}).shared == 1 * kKiB);
  CHECK(!pass.result()[1].rollup);
  CHECK(pass.result()[2].rollup.value_or(Rollup{}).shared == 2 * kKiB);
  CHECK(pass.cpu_cost() > 0);
}

TEST_CASE_FIXTURE(SlowProc, "a pass that is held up leaves the last descriptor to the sampler") {
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit tight{static_cast<rlim_t>(open_folder(root, ".").get()) + 1, usual.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &tight) == 0);
  const RollupPass pass(root, {1});
  while (!has_reader(first_lease) && !pass.finished()) std::this_thread::yield();
  const bool can_open = static_cast<bool>(open_folder(root, "."));
  REQUIRE(setrlimit(RLIMIT_NOFILE, &usual) == 0);
  first_lease.close();
  while (!pass.finished()) std::this_thread::yield();

  CHECK(can_open);
  CHECK(pass.result().at(0).rollup.has_value());
}

}  // namespace
}  // namespace jobgauge::proc
