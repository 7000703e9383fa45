#include "core/cgroup/block_devices.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/os/descriptor.hpp"
#include "core/os/folder.hpp"
#include "core/text.hpp"

namespace jobgauge::cgroup {
namespace {

// Returns the file without its last line break, or nothing if it cannot be read.
std::string text_of(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = ::read(file.get(), buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), static_cast<size_t>(size));
  if (!text.empty() && text.back() == '\n') text.pop_back();
  return text;
}

}  // namespace

double BlockDevices::sum_once(const std::vector<Count>& counts) {
  if (counts.size() == 1) return counts.front().value;
  // The kernel does not give all the counts as of one moment. A device in the middle of a stack that lags
  // behind the one above it is taken to have passed down all that it was given.
  constexpr int kDeepestStack = 4;
  std::map<std::string_view, double> passed_down;
  for (int level = 1; level < kDeepestStack; ++level) {
    auto given = std::exchange(passed_down, {});
    for (const Count& count : counts) {
      for (const std::string& disk : disks_beneath(count.device))
        passed_down[disk] += std::max(count.value, given[count.device]);
    }
  }
  double sum = 0;
  for (const Count& count : counts) sum += std::max(count.value - passed_down[count.device], 0.0);
  return sum;
}

const std::vector<std::string>& BlockDevices::disks_beneath(std::string_view device) {
  if (const auto known = beneath_.find(device); known != beneath_.end()) return known->second;
  const std::string devices = sys_root_ + "/dev/block/";
  const std::string folder = devices + std::string(device);
  std::vector<std::string> disks;
  if (DIR* const slaves = opendir((folder + "/slaves").c_str())) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
    while (const dirent* entry = readdir(slaves)) {
      if (entry->d_name[0] != '.') disks.push_back(disk_of(folder + "/slaves/" + entry->d_name));
    }
    closedir(slaves);
  }
  if (const std::string file = text_of(folder + "/loop/backing_file"); !file.empty())
    disks.push_back(disk_of(devices + device_holding(file)));
  // A volume can lie on two partitions of one disk.
  std::sort(disks.begin(), disks.end());
  disks.erase(std::unique(disks.begin(), disks.end()), disks.end());
  return beneath_[std::string(device)] = std::move(disks);
}

// io.stat lists whole disks, and a partition's folder lies in its disk's.
std::string BlockDevices::disk_of(const std::string& folder) {
  return text_of(folder + (access((folder + "/partition").c_str(), F_OK) == 0 ? "/../dev" : "/dev"));
}

// This goes by the table of mounts, because a stat of the file could hang on a network file system.
std::string BlockDevices::device_holding(const std::string& path) const {
  std::string device;
  size_t longest = 0;
  // 36 35 98:0 /mnt1 /mnt2 rw,noatime master:1 - ext3 /dev/root rw
  for_each_field(text_of(mountinfo_), ' ', [&](std::string_view /*id*/, std::string_view rest) {
    std::array<std::string_view, 4> words;
    for (std::string_view& word : words) word = take_until(rest, ' ');
    const std::string mount_point = words[3] == "/" ? "/" : std::string(words[3]) + '/';
    if (mount_point.size() < longest || path.compare(0, mount_point.size(), mount_point) != 0) return;
    longest = mount_point.size();
    device = words[1];
  });
  return device;
}

}  // namespace jobgauge::cgroup
