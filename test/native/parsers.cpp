#include <doctest/doctest.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "core/cgroup/cpu.hpp"
#include "core/cgroup/field_probe.hpp"
#include "core/cgroup/limit.hpp"
#include "core/cgroup/memory_stat.hpp"
#include "core/proc/discovery.hpp"
#include "core/proc/io.hpp"
#include "core/proc/jvm_options.hpp"
#include "core/proc/memory.hpp"
#include "core/proc/stat.hpp"

namespace jobgauge {
namespace {

using cgroup::MemoryStatParser;
using cgroup::Version;

std::string captured(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(FIXTURES "/cgroup/" + name).rdbuf();
  REQUIRE(!text.str().empty());
  return text.str();
}

std::optional<double> field_in(std::string_view text, const cgroup::Field& field) {
  cgroup::BlockDevices unstacked("/dev/null", "/dev/null");
  return cgroup::parse_field(text, field, unstacked);
}

constexpr const char* kStat =
    "3173 (a) b (c) S 3137 3137 1444 0 -1 4194368 102 0 3 9 41 7 120 15 20 0 2 0 187020 3133440 390 "
    "18446744073709551615 1 1 1 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0\n";
constexpr const char* kRollup =
    "55-7f ---p 00000000 00:00 0 [rollup]\nPss: 641 kB\nPss_Anon:  100 kB\nPss_Shmem: 8 kB\n"
    "Anonymous: 400 kB\nSwap: 40 kB\nSwapPss: 10 kB\n";

TEST_CASE("v1 memory.stat gives anonymous and shared memory, and no cache") {
  const auto stat = MemoryStatParser(Version::kV1).parse(captured("v1/memory.stat")).value();
  CHECK(stat.resident == 17051648);
  CHECK(stat.inherited_limit == 50331648);
}

TEST_CASE("v2 memory.stat adds the kernel memory that cannot be reclaimed") {
  const auto current = MemoryStatParser(Version::kV2).parse(captured("v2/memory.stat")).value();
  CHECK(current.resident == 8388608 + 49152 - 23264);
  CHECK(MemoryStatParser(Version::kV2).parse(captured("v2-linux-6.1/memory.stat")).value().resident ==
        8388608 + 57344 - 24712);
  const char* before_5_18 =
      "anon 1000\nkernel_stack 100\npagetables 10\nslab_reclaimable 7\nslab_unreclaimable 1\n";
  CHECK(MemoryStatParser(Version::kV2).parse(before_5_18).value().resident == 1111);
}

TEST_CASE("keys are matched whole, and are found again when they move") {
  MemoryStatParser parser(Version::kV1);
  CHECK(parser.parse("total_rss_huge 5\nx_total_rss 6\ntotal_rss 9\ntotal_shmem 1\ntotal_swap 4\n")
            .value()
            .resident == 10);
  const auto moved =
      parser.parse("total_rss_huge 5000\nx_total_rss 6\ntotal_rss 10\ntotal_shmem 20\ntotal_swap 4\n")
          .value();
  CHECK(moved.resident == 30);
  CHECK(moved.swapped == 4);
  CHECK(!parser.parse(""));
  CHECK(parser.parse("total_rss 1\ntotal_shmem 2\n").value().resident == 3);
}

TEST_CASE("no limit is spelt in two ways") {
  CHECK(cgroup::parse_limit(captured("v1/memory.limit_in_bytes")) == 50331648);
  CHECK(cgroup::parse_limit("9223372036854771712\n") == kUnlimited);
  CHECK(cgroup::parse_limit(captured("v2/memory.high")) == kUnlimited);
  CHECK(!cgroup::parse_limit("-1\n"));
}

TEST_CASE("CPU time and OOM kills are read in both versions") {
  CHECK(cgroup::parse_cpuacct_stat(captured("v1/cpuacct.stat")).value().system == 60 * kMillisecond);
  CHECK(cgroup::parse_cpu_stat(captured("v2/cpu.stat")).value().total == 3239882 * kMicrosecond);
  CHECK(find_field(captured("v1/memory.oom_control"), "oom_kill") == 1);
  CHECK(find_field(captured("v2/memory.events"), "oom_kill") == 2);
}

TEST_CASE("a field is found in each shape of cgroup file") {
  CHECK(field_in("41\n", {}) == 41);
  CHECK(!field_in("max\n", {}));
  CHECK(field_in(captured("v2/memory.stat"), {"pgmajfault"}) == 7);
  CHECK(!field_in(captured("v2/memory.stat"), {"pgmaj"}));
  const char* pressure = "some avg10=0.50 total=1500000\nfull avg10=0.25 total=250000\n";
  CHECK(field_in(pressure, {"full", "total", 1e-6}) == 0.25);
  CHECK(!field_in(pressure, {"full", "sum"}));
  CHECK(field_in(captured("v2/io.stat") + "8:0 rbytes=1 wbytes=2\n", {"", "wbytes"}) == 4194306);
  CHECK(field_in("", {"", "wbytes"}) == 0);
}

TEST_CASE("a process's name may hold brackets and spaces") {
  const auto stat = proc::parse_stat(kStat).value();
  CHECK(stat.parent == 3137);
  CHECK(stat.is_fork);
  CHECK(!stat.is_thread);
  CHECK(stat.own.user == 410 * kMillisecond);
  CHECK(stat.reaped.system == 150 * kMillisecond);
  CHECK(stat.reaped.major_faults == 9);
}

TEST_CASE("a process's memory is read from three files") {
  CHECK(proc::parse_statm("765 390 362 5 0 90 0\n").value().anonymous == 28 * sysconf(_SC_PAGESIZE));
  CHECK(proc::parse_status("Name:\tx\nRssShmem:\t  12 kB\nVmSwap:\t 3 kB\n").value().shared == 12 * kKiB);
  CHECK(proc::parse_rollup(kRollup).value().anonymous_of_others == 330 * kKiB);
  CHECK(!proc::parse_rollup("Pss: 641 kB\nAnonymous: 400 kB\n"));
  CHECK(proc::parse_newest_pid("0.20 0.18 0.12 1/80 11206\n") == 11206);
}

TEST_CASE("a JVM's heap has the size that its strongest source of options gives") {
  using namespace std::string_view_literals;
  const auto size = [](std::string_view arguments, std::string_view environment = "") {
    return proc::jvm_sizes(arguments, environment).most;
  };
  CHECK(size("java\0-Xmx512m\0-Xmx2G\0Tool\0-Xmx1g\0"sv) == 2048 * kMiB);
  CHECK(size("java\0-XX:MaxHeapSize=4194304\0"sv) == 4 * kMiB);
  CHECK(size("java\0-Dother=-Xmx2g\0-Xmx\0"sv) == 0);
  CHECK(size("java\0"sv, "A=b\0JAVA_TOOL_OPTIONS=-Xss1m  -Xmx4096k\0"sv) == 4 * kMiB);
  CHECK(size("java\0-Xmx8m\0"sv, "JAVA_TOOL_OPTIONS=-Xmx1t\0"sv) == 8 * kMiB);
  CHECK(size("java\0-Xmx8m\0"sv, "_JAVA_OPTIONS=-Xmx6m\0"sv) == 6 * kMiB);
  CHECK(size("-Xmx9223372036854775807t") > 1024 * kMiB);
  CHECK(proc::last_jvm_sizes("-Xmx2g -Xms8m -Xmx1g").most == 1024 * kMiB);
  CHECK(proc::last_jvm_sizes("-Xmx2g -Xms8m -Xmx1g").initial == 8 * kMiB);
}

// The sanitizers make most of this test: each text is in a buffer of exactly its own size.
TEST_CASE("damaged text gives no negative figure, and nothing is read outside it") {
  const std::vector<std::string> seeds{captured("v1/memory.stat"),
                                       captured("v2/memory.stat"),
                                       captured("v2/cpu.stat"),
                                       captured("v2/io.stat"),
                                       kStat,
                                       kRollup};
  const std::vector<std::string> splinters{
      "", " ", "\n", "-", ")", "9223372036854775807", "99999999999999999999"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must be repeatable.
  MemoryStatParser v1(Version::kV1);
  MemoryStatParser v2(Version::kV2);
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = seeds[random() % seeds.size()];
    for (int cut = 0; cut < 4; ++cut) {
      damaged.replace(random() % (damaged.size() + 1), random() % 8, splinters[random() % splinters.size()]);
    }
    if (round % 2 == 0) damaged.resize(random() % (damaged.size() + 1));
    const std::vector<char> buffer(damaged.begin(), damaged.end());
    const std::string_view text(buffer.data(), buffer.size());

    const std::int64_t lowest = std::min({
        v1.parse(text).value_or(cgroup::MemoryStat{}).resident,
        v2.parse(text).value_or(cgroup::MemoryStat{}).resident,
        cgroup::parse_cpu_stat(text).value_or(CpuTime{}).total,
        proc::parse_stat(text).value_or(proc::Stat{}).own.user,
        proc::parse_statm(text).value_or(proc::Statm{}).anonymous,
        proc::parse_rollup(text).value_or(proc::Rollup{}).anonymous_of_others,
        proc::parse_io(text).value_or(proc::IoBytes{}).read,
    });
    REQUIRE_MESSAGE(lowest >= 0, damaged);
    REQUIRE_MESSAGE(field_in(text, {"", "wbytes"}) >= 0, damaged);
  }
}

}  // namespace
}  // namespace jobgauge
