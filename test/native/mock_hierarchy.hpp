// A tree of ordinary files that behaves as the kernel's memory cgroups do, in either version.
// Every size here is in MiB.
#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <list>
#include <optional>
#include <string>
#include <utility>

#include "core/cgroup/hierarchy.hpp"

namespace jobgauge::cgroup {

// One cgroup. A setter says what its own processes hold now, and rewrites its files and its ancestors'.
class MockGroup {
 public:
  MockGroup(std::filesystem::path folder, Version version, MockGroup* parent = nullptr)
      : folder_(std::move(folder)), is_v1_(version == Version::kV1), parent_(parent) {
    std::filesystem::create_directories(folder_);
    write_files();
  }
  MockGroup(const MockGroup&) = delete;
  MockGroup& operator=(const MockGroup&) = delete;

  [[nodiscard]] std::string folder() const { return folder_; }

  MockGroup& add(const std::string& name) {
    return children_.emplace_back(folder_ / name, is_v1_ ? Version::kV1 : Version::kV2, this);
  }

  // Destroys this object. The cgroup's processes end, and its files stay charged to its parent.
  void remove() {
    while (!children_.empty()) children_.front().remove();
    // A descriptor that is held open must stop giving numbers, as it does in the kernel.
    for (const auto& file : std::filesystem::directory_iterator(folder_))
      std::filesystem::resize_file(file, 0);
    std::filesystem::remove_all(folder_);
    MockGroup& parent = *parent_;
    parent.own_.shared += own_.shared;
    parent.own_.cache += own_.cache;
    parent.own_.kernel += own_.kernel;
    parent.own_.faults += own_.faults;
    if (!is_v1_) parent.own_.kills += own_.kills;
    parent.children_.remove_if([this](const MockGroup& child) { return &child == this; });
    parent.publish();
  }

  MockGroup& heap(Bytes size) { return set(own_.heap, size); }
  MockGroup& shared(Bytes size) { return set(own_.shared, size); }
  MockGroup& cache(Bytes size) { return set(own_.cache, size); }
  MockGroup& kernel(Bytes size) { return set(own_.kernel, size); }
  // Only v1 shows this.
  MockGroup& swapped(Bytes size) { return set(own_.swapped, size); }
  MockGroup& limit(Bytes size) { return set(limit_, size); }
  // Only v2 shows this.
  MockGroup& high(Bytes size) { return set(high_, size); }

  MockGroup& faults(std::int64_t count) { return set(own_.faults, count); }

  // A charge meets this cgroup's limit, and the kernel reclaims to make room.
  void hit_limit() { set(own_.limit_hits, own_.limit_hits + 1); }
  // The OOM killer ends a process here, and its heap is freed.
  void kill() {
    ++own_.kills;
    heap(0);
  }
  // While memory.stat is stuck it keeps its text, as a polled parent's does. Usage is never stuck.
  void stick_stat(bool is_stuck = true) {
    is_stuck_ = is_stuck;
    write_files();
  }
  // The file is missing from now on, as on an older kernel or above the root of a container.
  void omit(const std::string& file) {
    omitted_ = file;
    std::filesystem::remove(folder_ / file);
  }

 private:
  struct Counters {
    Bytes heap = 0, shared = 0, cache = 0, kernel = 0, swapped = 0;
    std::int64_t kills = 0, limit_hits = 0, faults = 0;
  };

  MockGroup& set(std::int64_t& field, std::int64_t value) {
    field = value;
    publish();
    return *this;
  }

  void publish() const {
    write_descendants();
    for (const MockGroup* group = this; group != nullptr; group = group->parent_) group->write_files();
  }

  // On v1 a cgroup's memory.stat shows the limits above it.
  void write_descendants() const {
    for (const MockGroup& child : children_) {
      child.write_files();
      child.write_descendants();
    }
  }

  [[nodiscard]] Bytes total(Bytes Counters::*counter) const {
    Bytes sum = own_.*counter;
    for (const MockGroup& child : children_) sum += child.total(counter);
    return sum;
  }

  [[nodiscard]] Bytes lowest_limit() const {
    return std::min(limit_, parent_ != nullptr ? parent_->lowest_limit() : kUnlimited);
  }

  [[nodiscard]] std::string spell(Bytes limit) const {
    if (limit != kUnlimited) return std::to_string(limit * kMiB);
    return is_v1_ ? "9223372036854771712" : "max";
  }

  template <typename... Parts>
  void write(const char* file, const Parts&... parts) const {
    if (file == omitted_) return;
    std::ofstream stream(folder_ / file);
    (stream << ... << parts) << '\n';
  }

  void write_files() const {
    const Bytes heap = total(&Counters::heap) * kMiB;
    const Bytes shared = total(&Counters::shared) * kMiB;
    const Bytes files = total(&Counters::cache) * kMiB + shared;
    const Bytes kernel = total(&Counters::kernel) * kMiB;
    if (is_v1_) {
      write("memory.usage_in_bytes", heap + files + kernel);
      write("memory.kmem.usage_in_bytes", kernel);
      write("memory.limit_in_bytes", spell(limit_));
      write("memory.failcnt", own_.limit_hits);
      write("memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill ", own_.kills);
      if (is_stuck_) return;
      write("memory.stat", "rss ", own_.heap * kMiB, "\nhierarchical_memory_limit ", spell(lowest_limit()),
            "\ntotal_cache ", files, "\ntotal_rss ", heap, "\ntotal_shmem ", shared, "\ntotal_swap ",
            total(&Counters::swapped) * kMiB, "\ntotal_pgfault ", total(&Counters::faults));
      return;
    }
    write("memory.current", heap + files + kernel);
    write("memory.max", spell(limit_));
    write("memory.high", spell(high_));
    write("memory.events", "max ", total(&Counters::limit_hits), "\noom_kill ", total(&Counters::kills));
    if (!is_stuck_)
      write("memory.stat", "anon ", heap, "\nfile ", files, "\nkernel ", kernel, "\nshmem ", shared,
            "\npgfault ", total(&Counters::faults));
  }

  std::filesystem::path folder_;
  bool is_v1_;
  MockGroup* parent_;
  std::list<MockGroup> children_;
  Counters own_;
  Bytes limit_ = kUnlimited;
  Bytes high_ = kUnlimited;
  bool is_stuck_ = false;
  std::string omitted_;
};

inline double in_mib(Bytes bytes) { return static_cast<double>(bytes) / kMiB; }

// The cgroups `slice/user/job`, a `Hierarchy` on the last, and a clock that only readings move.
class MockJob {
 public:
  explicit MockJob(Version chosen) : version(chosen), slice(make_base() / "slice", chosen) {}
  MockJob(const MockJob&) = delete;
  MockJob& operator=(const MockJob&) = delete;
  ~MockJob() {
    std::error_code ignored;
    std::filesystem::remove_all(std::filesystem::path(slice.folder()).parent_path(), ignored);
  }

  // The first call opens the job, so a test can lay out its cgroups before that.
  Hierarchy& memory() { return memory_ ? *memory_ : memory_.emplace(job.folder(), version, stat_lag * kMiB); }

  // These take one reading a millisecond, and return the needed memory of the last.
  double read(Depth depth) {
    REQUIRE(memory().read(now += kMillisecond, depth));
    return in_mib(memory().needed());
  }
  double mark() { return read(Depth::kExact); }
  double tick(int count = 1) {
    while (--count > 0) read(Depth::kTick);
    return read(Depth::kTick);
  }
  // Reads everything, and then ticks until nothing is left to read again.
  double settle() {
    mark();
    return tick(3);
  }

  Version version;
  MockGroup slice;
  MockGroup& user = slice.add("user");
  MockGroup& job = user.add("job");
  Nanos now = 10 * kSecond;
  // How far the host lets memory.stat lag behind usage.
  Bytes stat_lag = 0;

 private:
  // On tmpfs a folder's link count follows its subfolders, as a cgroup's does. On btrfs it would not.
  static std::filesystem::path make_base() {
    std::string path = "/dev/shm/jobgauge-hierarchy-XXXXXX";
    REQUIRE(mkdtemp(path.data()) != nullptr);
    return path;
  }

  std::optional<Hierarchy> memory_;
};

struct MockJobV1 : MockJob {
  MockJobV1() : MockJob(Version::kV1) {}
};

struct MockJobV2 : MockJob {
  MockJobV2() : MockJob(Version::kV2) {}
};

// Like TEST_CASE_FIXTURE, but the test and each of its subcases run once on v1 and once on v2.
#define TEST_EACH_VERSION(Fixture, name) TEST_EACH_VERSION_AS(DOCTEST_ANONYMOUS(VersionedTest), Fixture, name)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define TEST_EACH_VERSION_AS(Test, Fixture, name) \
  struct Test : Fixture {                         \
    using Fixture::Fixture;                       \
    void run();                                   \
  };                                              \
  TEST_CASE(name) {                               \
    SUBCASE("v1") { Test(Version::kV1).run(); }   \
    SUBCASE("v2") { Test(Version::kV2).run(); }   \
  }                                               \
  void Test::run()
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace jobgauge::cgroup
