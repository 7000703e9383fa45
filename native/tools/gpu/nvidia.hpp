#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/gpu/round.hpp"
#include "tools/gpu/local_pids.hpp"
#include "tools/gpu/nvml.hpp"

namespace jobgauge::gpu {

// NVIDIA's GPUs, through the driver's own library. Any call may hang.
class Nvidia {
 public:
  // Loads and starts the library. `problem` says if that failed.
  explicit Nvidia(bool reads_power);

  [[nodiscard]] bool is_installed() const { return library_ != nullptr; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

  // A GPU that is split by MIG appears as its instances.
  std::vector<Device> read(Nanos now);
  // Whether a GPU has notably more memory in use than at the last `read`. This costs a tenth as much.
  [[nodiscard]] bool has_grown() const;

 private:
  // A whole GPU, whose two handles are the same, or an instance of MIG.
  struct Unit {
    nvml::Handle card = nullptr;
    nvml::Handle handle = nullptr;
    Device device;
    std::uint64_t sampled_until = 0;
    // What the last `read` found: the memory in use, and whether there were clients of MPS.
    Bytes used = 0;
    bool has_clients = false;
  };

  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const;
  template <typename Entry, typename... Rest>
  int fill(const std::string& name, nvml::Handle handle, std::vector<Entry>& entries, Rest... rest) const;

  void find_units();
  [[nodiscard]] Unit describe(nvml::Handle card, nvml::Handle handle) const;
  [[nodiscard]] std::optional<std::int64_t> read_power(nvml::Handle card) const;
  [[nodiscard]] nvml::Memory read_memory(nvml::Handle handle) const;
  [[nodiscard]] Bytes memory_in_use(const Unit& unit) const;
  [[nodiscard]] std::optional<std::vector<Process>> list(const char* kind, nvml::Handle handle) const;
  Device read_processes(Unit& unit) const;
  void read_work(Unit& unit, Device& device) const;
  void share_out_work(Unit& unit, Device& device) const;

  const bool reads_power_;
  void* const library_;
  std::string problem_;
  std::vector<Unit> units_;
  Nanos found_at_ = 0;
  LocalPids local_pids_{"/dev/nvidia", "/dev/nvidia-uvm"};
};

}  // namespace jobgauge::gpu
