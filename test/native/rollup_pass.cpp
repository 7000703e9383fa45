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

#include "core/os/folder.hpp"

namespace jobgauge::proc {
namespace {

// A /proc with the processes 1 and 2. Each smaps_rollup is under a write lease, so the kernel blocks a thread
// that opens it until the lease is closed. Unlike a FIFO, a lease shows that a thread is waiting.
struct SlowProc {
  std::string folder = "/dev/shm/jobgauge-proc-XXXXXX";
  Descriptor root;
  Descriptor first_lease;
  Descriptor second_lease;

  SlowProc() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    root = open_folder(AT_FDCWD, folder.c_str());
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
  std::optional<RollupPass> pass(std::in_place, root.get(), std::vector<pid_t>{1, 2});
  while (!has_reader(first_lease)) std::this_thread::yield();
  pass.reset();
  root.close();
  CHECK(has_thread());

  first_lease.close();
  while (has_thread() && !has_reader(second_lease)) std::this_thread::yield();
  CHECK(!has_reader(second_lease));
}

TEST_CASE_FIXTURE(SlowProc, "a pass reads each process that is there, without the caller's descriptor") {
  const RollupPass pass(root.get(), {1, 3, 2});
  root.close();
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

}  // namespace
}  // namespace jobgauge::proc
