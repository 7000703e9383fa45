// The GPUs of AMD and Intel, from the kernel's own files.
//
//   /sys/class/drm/renderD128/device/gpu_busy_percent     97
//   /sys/class/kfd/kfd/proc/4242/vram_17175               2147483648
//   /proc/4242/fdinfo/5                                   drm-client-id:  7
//                                                         drm-resident-vram:  2048 MiB
//                                                         drm-engine-compute:  9288864723 ns
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/gpu/round.hpp"
#include "tools/gpu/local_pids.hpp"

namespace jobgauge::gpu {

class Drm {
 public:
  Drm(std::string sys_dir, std::string proc_dir);

  // AMD's GPUs come first. Only those of the first maker are numbered.
  std::vector<Device> read(Nanos now);

 private:
  struct Card {
    std::string node;
    bool is_amd = false;
    // The id by which ROCm's driver knows it, or empty.
    std::string kfd_id;
    Device device;
  };

  // An open file of a GPU.
  struct Opening {
    size_t card = 0;
    pid_t pid = 0;
    std::string fd;
  };

  // An engine's counter, and what it is a share of: the time, or for xe a count of all cycles.
  struct Work {
    std::int64_t busy = 0;
    std::int64_t all = 0;
  };
  using Engines = std::map<std::string, Work>;

  void find_card(const std::string& node);
  void read_kfd(std::vector<Device>& devices, Nanos now);
  void find_openings(Nanos now);
  void read_clients(std::vector<Device>& devices, Nanos now);

  const std::string sys_dir_;
  const std::string proc_dir_;
  std::vector<Card> cards_;
  std::vector<Opening> openings_;
  Nanos search_at_ = 0;
  // The engines of each client at the last round, by its card and its id.
  std::map<std::pair<size_t, std::int64_t>, Engines> clients_;
  LocalPids local_pids_{"/dev/kfd", "/dev/kfd"};
};

}  // namespace jobgauge::gpu
