// /sys/dev/block/253:0/slaves/sda2/     The partition or disk beneath a device of LVM, md or dm-crypt.
// /sys/dev/block/7:0/loop/backing_file   The file beneath a loop device.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jobgauge::cgroup {

// How block devices are stacked. io.stat counts a request on every device that it passes through, so a plain
// sum would count the I/O of a logical volume twice, and that of an encrypted one three times.
class BlockDevices {
 public:
  struct Count {
    // Its major and minor number, as in "8:0".
    std::string_view device;
    double value = 0;
  };

  BlockDevices() = default;
  BlockDevices(std::string sys_root, std::string mountinfo)
      : sys_root_(std::move(sys_root)), mountinfo_(std::move(mountinfo)) {}

  // Each device counts for what it has beyond the devices that are stacked on it.
  double sum_once(const std::vector<Count>& counts);

 private:
  const std::vector<std::string>& disks_beneath(std::string_view device);
  static std::string disk_of(const std::string& folder);
  [[nodiscard]] std::string device_holding(const std::string& path) const;

  std::string sys_root_ = "/sys";
  std::string mountinfo_ = "/proc/self/mountinfo";
  std::map<std::string, std::vector<std::string>, std::less<>> beneath_;
};

}  // namespace jobgauge::cgroup
