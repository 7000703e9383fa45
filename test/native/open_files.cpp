#include "core/proc/open_files.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "core/proc/async_io.hpp"
#include "core/proc/file_search.hpp"
#include "scratch_folder.hpp"

namespace jobgauge::proc {
namespace {

TEST_CASE("a file that is opened after the descriptors were listed is found too") {
  const int proc_root = root_at("/proc");
  const auto open_any = [] { return Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)); };
  // This leaves a gap for the list and one for the file.
  std::array<Descriptor, 3> others{open_any(), open_any(), open_any()};
  others[0] = {};
  others[1] = {};
  Descriptor late;
  std::set<int> found;
  for_each_descriptor(proc_root, getpid(), [&](const OpenDescriptor& descriptor) {
    if (!late) late = open_any();
    found.insert(descriptor.number);
  });
  CHECK(found.count(late.get()) == 1);
}

TEST_CASE("a file that is closed as soon as its link has been read is found by its path") {
  const ScratchFolder root("open-files");
  std::filesystem::create_directories(root / "7/fd");
  std::filesystem::create_directories(root / "7/root");
  std::filesystem::create_symlink("/only-in-the-job", root / "7/fd/3");
  std::ofstream(root / "7/root/only-in-the-job") << "12345";
  const Descriptor proc_root = open_folder(AT_FDCWD, (root / "").c_str());
  std::vector<Bytes> sizes;
  OpenFileSearch().for_each(proc_root.get(), 7, [&](const FileInUse& file) { sizes.push_back(file.size); });
  CHECK(sizes == std::vector<Bytes>{5});
}

TEST_CASE("a busy ring is told from one of a kernel that gives no count") {
  CHECK(parse_ring("ino:\t9\nCqTail:\t12\nUserFiles:\t0\n") == RingCounts{{9, 12}});
  CHECK(parse_ring("ino:\t9\n") == RingCounts{{9, std::nullopt}});
  CHECK_FALSE(parse_ring("ino:\t9\nUserFiles:\t0\n"));
}

TEST_CASE("a ring's count may wrap around, and says nothing next to a busy ring's") {
  CHECK(operations_between({{1, 0xfffffffeU}}, {{1, 3U}, {2, 10U}}) == 15);
  CHECK_FALSE(operations_between({{1, std::nullopt}}, {{1, 3U}}));
  CHECK_FALSE(operations_between({{1, 3U}}, {{1, std::nullopt}}));
}

}  // namespace
}  // namespace jobgauge::proc
