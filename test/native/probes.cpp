#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "core/cgroup/field_probe.hpp"
#include "core/own_counters.hpp"
#include "core/sampling/channels.hpp"
#include "scratch_folder.hpp"

namespace jobgauge {
namespace {

class ProbeFolder {
 public:
  [[nodiscard]] std::string path(const std::string& name) const { return root_ / name; }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }

  // Lays a device out as sysfs does. `name` is like "sda" or "sda/sda1".
  void add_device(const std::string& name, const std::string& number,
                  const std::vector<std::string>& slaves = {}) const {
    write("block/" + name + "/dev", number);
    if (name.find('/') != std::string::npos) write("block/" + name + "/partition", "1");
    link("block/" + name, root_ / "dev/block" / number);
    for (const std::string& slave : slaves)
      link("block/" + slave, root_ / "block" / name / "slaves" / std::filesystem::path(slave).filename());
  }

 private:
  void link(const std::string& target, const std::filesystem::path& name) const {
    std::filesystem::create_directories(name.parent_path());
    std::filesystem::create_symlink(root_ / target, name);
  }

  ScratchFolder root_{"probes"};
};

using Named = std::map<std::string_view, double>;

Named named(const ChannelValues& values) {
  Named result;
  for (const auto& [name, value] : values) result[name] = value;
  return result;
}

Channels faults_and_level(const ProbeFolder& folder) {
  std::vector<std::unique_ptr<Probe>> probes;
  probes.push_back(std::make_unique<cgroup::FieldProbe>(
      std::vector<Channel>{{"faults", Fold::kCounter}, {"level", Fold::kPeak}}, folder.path("stat"),
      std::vector<cgroup::Field>{{"faults"}, {"level"}}));
  return Channels(std::move(probes));
}

TEST_CASE("what the first process of a cgroup wrote before it was seen counts once") {
  struct Processes final : TargetReader {
    bool read(Nanos /*now*/, Depth /*depth*/) override { return true; }
    [[nodiscard]] std::optional<double> value(std::string_view name) const override {
      return name == "writeBytes" ? written : std::nullopt;
    }
    std::optional<double> written;
  } processes;
  const ProbeFolder folder;
  OwnCounters counters(
      std::make_unique<cgroup::FieldProbe>(std::vector<Channel>{{"written", Fold::kCounter}},
                                           folder.path("stat"), std::vector<cgroup::Field>(1)),
      processes, {"writeBytes"});
  const auto after = [&](const char* of_cgroup, std::optional<double> of_processes) {
    folder.write("stat", of_cgroup);
    processes.written = of_processes;
    Probe::Values values(1);
    counters.read(values);
    return values[0];
  };
  CHECK(after("100", std::nullopt) == 100);
  CHECK(after("103", 3) == 103);
  CHECK(after("140", 40) == 140);
  // This was for a network file system.
  CHECK(after("140", 50) == 150);
}

TEST_CASE(
    "a counter counts from its first reading and never falls, and a peak starts again with each segment") {
  const ProbeFolder folder;
  Channels channels = faults_and_level(folder);
  const auto after = [&](const char* text) {
    folder.write("stat", text);
    channels.read();
    return named(channels.of_segment());
  };
  channels.read();
  CHECK(channels.of_segment().empty());
  CHECK(after("faults 100") == Named{{"faults", 0}});
  CHECK(after("faults 107\nlevel 50") == Named{{"faults", 7}, {"level", 50}});
  CHECK(after("faults 103\nlevel 20") == Named{{"faults", 7}, {"level", 50}});
  channels.open_segment();
  CHECK(after("faults 110\nlevel 5") == Named{{"faults", 10}, {"level", 20}});
  CHECK(after("") == Named{{"faults", 10}, {"level", 20}});
  channels.close();
  CHECK(named(channels.of_whole()) == Named{{"faults", 10}, {"level", 50}});
}

TEST_CASE("for a cgroup that is older than its watch, counters start at zero and earlier peaks are kept") {
  const ProbeFolder folder;
  folder.write("stat", "faults 100\nlevel 5");
  Channels channels = faults_and_level(folder);
  channels.count_from_origin({{"level", 80}});
  channels.read();
  CHECK(named(channels.of_segment()) == Named{{"faults", 100}, {"level", 5}});
  CHECK(named(channels.of_whole()) == Named{{"faults", 100}, {"level", 80}});
}

TEST_CASE("I/O that passes through stacked devices counts once") {
  const ProbeFolder sys;
  sys.add_device("sda", "8:0");
  sys.add_device("sda/sda1", "8:1");
  sys.add_device("sda/sda2", "8:2");
  sys.add_device("sda/sda3", "8:3");
  sys.add_device("sdb", "8:16");
  sys.add_device("sdc", "8:32");
  sys.add_device("dm-0", "253:0", {"sda/sda2", "sda/sda3"});
  sys.add_device("dm-1", "253:1", {"dm-0"});
  sys.add_device("md0", "9:0", {"sdb", "sdc"});
  sys.add_device("loop0", "7:0");
  sys.write("block/loop0/loop/backing_file", "/images2/tools.sif");
  sys.write("mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n21 20 9:0 / /images rw - xfs /dev/md0 rw");
  cgroup::BlockDevices devices(sys.path(""), sys.path("mountinfo"));

  // A logical volume, and then the same beside a plain partition of its disk.
  CHECK(devices.sum_once({{"253:0", 100}, {"8:0", 100}}) == 100);
  CHECK(devices.sum_once({{"253:0", 100}, {"8:0", 130}}) == 130);
  // An encrypted volume on that one.
  CHECK(devices.sum_once({{"8:0", 100}, {"253:0", 100}, {"253:1", 100}}) == 100);
  CHECK(devices.sum_once({{"8:0", 100}, {"253:0", 85}, {"253:1", 100}}) == 100);
  // A mirror, and a stripe.
  CHECK(devices.sum_once({{"9:0", 100}, {"8:16", 100}, {"8:32", 100}}) == 100);
  CHECK(devices.sum_once({{"9:0", 100}, {"8:16", 50}, {"8:32", 50}}) == 100);
  // An image on the root file system, and disks that have nothing to do with each other.
  CHECK(devices.sum_once({{"7:0", 100}, {"8:0", 100}, {"9:0", 7}}) == 107);
  CHECK(devices.sum_once({{"8:0", 100}, {"8:16", 100}}) == 200);
}

}  // namespace
}  // namespace jobgauge
