#include <doctest/doctest.h>
#include <fcntl.h>

#include <fstream>

#include "core/os/descriptor.hpp"
#include "core/proc/waits.hpp"
#include "scratch_folder.hpp"

namespace jobgauge::proc {
namespace {

// Gives the share of 100 looks, each a second apart, that is taken for a wait.
template <typename LookAt>
double share_waited(LookAt look_at) {
  DiskWait wait;
  for (int index = 0; index < 100; ++index) wait.add(look_at(index));
  return to_seconds(wait.total()) / 100;
}

TEST_CASE("a wait for disks counts once, whether the looks find it or hide it") {
  const auto seen = [](int index) { return DiskWait::Look{kSecond, kSecond / 2, index % 2 == 0, true}; };
  const auto hidden = [](int) { return DiskWait::Look{kSecond, kSecond / 2, false, true}; };
  CHECK(share_waited(seen) == doctest::Approx(0.5));
  CHECK(share_waited(hidden) == doctest::Approx(0.49));
}

TEST_CASE("a job that uses a disk is not waiting for it while it sleeps or queues") {
  const auto sleeps = [](int index) { return DiskWait::Look{kSecond, kSecond / 2, false, index % 3 != 0}; };
  // The kernel counts a part of each even look's time at the next.
  const auto queues = [](int index) {
    return DiskWait::Look{kSecond, kSecond + (index % 2 == 0 ? -50 : 50) * kMillisecond, false, true};
  };
  CHECK(share_waited(sleeps) == 0);
  CHECK(share_waited(queues) == 0);
}

// Gives the wait in a look of one second at a process that was blocked when its stat was first read.
Nanos wait_of_process_now(char state, const char* wchan, bool has_used_disk) {
  const ScratchFolder proc("jobgauge-waits");
  std::filesystem::create_directories(proc / "7/task/7");
  std::string numbers;
  for (int field = 0; field < 40; ++field) numbers += " 0";
  std::ofstream(proc / "7/stat") << "7 (sh) D" << numbers;
  std::ofstream(proc / "7/statm") << "1 0 0 0 0 0 0\n";
  std::ofstream(proc / "7/wchan") << wchan;
  std::ofstream(proc / "7/task/7/stat") << "7 (sh) " << state << numbers;
  const Descriptor root(open(proc.path().c_str(), O_PATH | O_CLOEXEC));
  auto process = Process::open(root.get(), 7);
  if (!process) return -1;

  Waits waits(root.get());
  Waits::Member member;
  waits.look_at(*process, member, true, has_used_disk);
  waits.end_look(kSecond, 0, false);
  return waits.for_io();
}

TEST_CASE("the parent of a vfork is not waiting for a disk, also if it wakes during the look") {
  CHECK(wait_of_process_now('D', "kernel_clone", true) == 0);
  CHECK(wait_of_process_now('R', "0", false) == 0);
  CHECK(wait_of_process_now('S', "do_wait", false) == 0);
}

TEST_CASE("a process that stays blocked is waiting, and so is one whose disk answers during the look") {
  CHECK(wait_of_process_now('D', "rpc_wait_bit_killable", false) == kSecond);
  CHECK(wait_of_process_now('R', "0", true) == kSecond);
}

}  // namespace
}  // namespace jobgauge::proc
