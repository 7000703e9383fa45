#include "core/proc/programs.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "scratch_folder.hpp"

namespace jobgauge::proc {
namespace {

// Ordinary files that look like /proc, with a shell and its child.
struct ShellWithChild {
  static constexpr pid_t kShell = 10;
  static constexpr pid_t kChild = 11;

  ScratchFolder root{"proc"};
  Descriptor folder{open(root.path().c_str(), O_RDONLY | O_DIRECTORY)};
  Programs programs{folder.get(), 0, true, std::nullopt};
  Nanos now = 0;

  void show(pid_t pid, char state, int reaped_faults, Bytes read, int flags = 0) const {
    const auto files = root / std::to_string(pid);
    std::filesystem::create_directories(files);
    std::ofstream(files / "stat") << pid << " (sh) " << state << ' ' << pid - 1 << " 1 1 0 -1 " << flags
                                  << " 100 " << reaped_faults << " 0 0 0 0 0 0 20 0 1 0 " << pid
                                  << " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 0\n";
    std::ofstream(files / "statm") << "100 10 5 1 0 5 0\n";
    std::ofstream(files / "io") << "read_bytes: " << read << "\nwrite_bytes: 0\n";
  }

  void give_child(Bytes heap, int flags) const {
    show(kChild, 'R', 0, 0, flags);
    const Bytes pages = heap / page_size();
    std::ofstream(root / std::to_string(kChild) / "statm") << pages << ' ' << pages << " 0 0 0 0 0\n";
  }

  void remove_child() const { std::filesystem::resize_file(root / std::to_string(kChild) / "stat", 0); }
  void look(Bytes needed = 0) { programs.look(now += kSecond, {kShell, kChild}, needed); }
};

TEST_CASE_FIXTURE(ShellWithChild,
                  "a child's I/O counts once, though it is waited for in the middle of a look") {
  show(kShell, 'S', 0, 0);
  show(kChild, 'S', 0, 23 * kMiB);
  look();
  REQUIRE(programs.totals().read == 23 * kMiB);

  SUBCASE("between the reads of its parent's two files") {
    show(kShell, 'S', 100, 0);
    remove_child();
  }
  SUBCASE("between the reads of its parent and of itself") { remove_child(); }
  SUBCASE("and is not quite gone") {
    show(kShell, 'S', 100, 30 * kMiB);
    show(kChild, 'X', 0, 30 * kMiB);
  }
  look();

  show(kShell, 'S', 100, 30 * kMiB);
  remove_child();
  look();
  CHECK(programs.totals().read == 30 * kMiB);
}

TEST_CASE_FIXTURE(ShellWithChild, "a program keeps its part of a peak that is read while it exits") {
  constexpr int kExiting = 4;
  show(kShell, 'S', 0, 0);
  give_child(390 * kMiB, 0);
  look(391 * kMiB);
  give_child(0, kExiting);
  look(401 * kMiB);
  CHECK(programs.take_breakdown().programs.at(0).at_peak >= 390 * kMiB);
}

}  // namespace
}  // namespace jobgauge::proc
