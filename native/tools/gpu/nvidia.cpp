#include "tools/gpu/nvidia.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/read_file.hpp"
#include "core/proc/managed_memory.hpp"
#include "core/proc/path.hpp"

namespace jobgauge::gpu {
namespace {

using nvml::kSuccess;

constexpr Bytes kNotableOnGpu = 32 * kMiB;

std::optional<Bytes> bytes_if_told(std::uint64_t bytes) {
  return bytes == nvml::kNotAvailable ? std::nullopt : std::optional(static_cast<Bytes>(bytes));
}

bool is_mps_server(const Process& process) {
  return read_file("/proc/" + std::to_string(process.pid) + "/comm") == "nvidia-cuda-mps\n";
}

// The driver lists managed memory for no process. So what is in use beyond the listed memory is shared out
// among the processes that have allocated some.
void add_managed_memory(Device& device, Bytes used) {
  Bytes unlisted = used;
  for (const Process& process : device.processes) unlisted -= process.memory.value_or(0);
  if (unlisted < kNotableOnGpu) return;
  std::map<pid_t, Bytes> sizes;
  Bytes all = 0;
  for (const Process& process : device.processes)
    all += sizes[process.pid] = proc::ManagedMemory::size_in(proc::root_at("/proc"), process.pid);
  if (all == 0) return;
  for (Process& process : device.processes) {
    if (process.memory) *process.memory += share_of(std::min(unlisted, all), sizes[process.pid], all);
  }
}

}  // namespace

// Drivers differ in which functions they have, so each is looked for when it is first called.
template <typename... Arguments>
int Nvidia::call(const char* name, Arguments... arguments) const {
  static std::map<std::string, void*, std::less<>> known;
  auto found = known.find(name);
  if (found == known.end()) found = known.emplace(name, dlsym(library_, name)).first;
  if (found->second == nullptr) return nvml::kNoSuchFunction;
  return reinterpret_cast<int (*)(Arguments...)>(found->second)(arguments...);
}

// Calls a function that fills a list, which can grow between one try and the next.
template <typename Entry, typename... Rest>
int Nvidia::fill(const std::string& name, nvml::Handle handle, std::vector<Entry>& entries,
                 Rest... rest) const {
  int status = nvml::kBufferTooSmall;
  unsigned count = 64;
  for (int tries = 0; tries < 4 && status == nvml::kBufferTooSmall; ++tries) {
    entries.resize(count = 2 * std::min(count, 1U << 16));
    if constexpr (sizeof...(rest) == 0)
      status = call(name.c_str(), handle, &count, entries.data());
    else
      status = call(name.c_str(), handle, entries.data(), &count, rest...);
  }
  entries.resize(status == kSuccess ? std::min<size_t>(count, entries.size()) : 0);
  return status;
}

Nvidia::Nvidia(bool reads_power)
    : reads_power_(reads_power), library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY)) {
  if (library_ == nullptr) {
    problem_ = "there is no library";
  } else if (const int status = call("nvmlInit_v2"); status != kSuccess) {
    const auto explain = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    problem_ = "NVIDIA's library did not start: " +
               (explain != nullptr ? explain(status) : "error " + std::to_string(status));
  }
}

std::vector<Device> Nvidia::read(Nanos now) {
  if (!problem_.empty()) return {};
  // MIG instances can be made and removed at any time.
  if (found_at_ == 0 || now - found_at_ > 60 * kSecond) {
    find_units();
    found_at_ = now;
  }
  // Memory is read first, as a spike may not last through the other calls.
  std::vector<Device> devices;
  devices.reserve(units_.size());
  for (Unit& unit : units_) devices.push_back(read_processes(unit));
  std::map<nvml::Handle, Bytes> memory_of_card;
  for (const Unit& unit : units_) memory_of_card[unit.card] += unit.device.total_memory.value_or(1);
  std::optional<std::int64_t> milliwatts;
  for (size_t index = 0; index < units_.size(); ++index) {
    Unit& unit = units_[index];
    Device& device = devices[index];
    device.index = index;
    read_work(unit, device);
    if (reads_power_ && (index == 0 || units_[index - 1].card != unit.card))
      milliwatts = read_power(unit.card);
    if (milliwatts)
      device.milliwatts = *milliwatts * device.total_memory.value_or(1) / memory_of_card[unit.card];
  }
  local_pids_.translate(devices, now);
  for (size_t index = 0; index < units_.size(); ++index)
    add_managed_memory(devices[index], units_[index].used);
  return devices;
}

void Nvidia::find_units() {
  const std::vector<Unit> before = std::exchange(units_, {});
  unsigned count = 0;
  call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    nvml::Handle card = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &card) != kSuccess) continue;
    std::array<unsigned, 2> modes{};
    unsigned slots = 0;
    if (call("nvmlDeviceGetMigMode", card, &modes[0], &modes[1]) == kSuccess && modes[0] == 1) {
      call("nvmlDeviceGetMaxMigDeviceCount", card, &slots);
    } else {
      const auto old =
          std::find_if(before.begin(), before.end(), [&](const Unit& unit) { return unit.handle == card; });
      units_.push_back(old != before.end() ? *old : describe(card, card));
    }
    for (unsigned slot = 0; slot < slots; ++slot) {
      nvml::Handle instance = nullptr;
      if (call("nvmlDeviceGetMigDeviceHandleByIndex", card, slot, &instance) == kSuccess)
        units_.push_back(describe(card, instance));
    }
  }
}

Nvidia::Unit Nvidia::describe(nvml::Handle card, nvml::Handle handle) const {
  const State state = handle == card ? State::kWhole : State::kPart;
  const auto text = [&](const char* function) {
    std::array<char, nvml::kLongestText + 1> buffer{};
    call(function, handle, buffer.data(), nvml::kLongestText);
    return std::string(buffer.data());
  };
  Unit unit{card, handle, {text("nvmlDeviceGetUUID"), std::nullopt, std::nullopt, state}};
  unsigned minor = 0;
  if (state == State::kWhole && call("nvmlDeviceGetMinorNumber", handle, &minor) == kSuccess)
    unit.device.minor = minor;
  unit.device.name = text("nvmlDeviceGetName");
  unit.sampled_until = read_clock(CLOCK_REALTIME) / kMicrosecond;
  if (const std::uint64_t total = read_memory(handle).total; total > 0)
    unit.device.total_memory = bytes_if_told(total);
  return unit;
}

nvml::Memory Nvidia::read_memory(nvml::Handle handle) const {
  if (nvml::NewMemory memory{}; call("nvmlDeviceGetMemoryInfo_v2", handle, &memory) == kSuccess)
    return {memory.total, memory.free, memory.used};
  nvml::Memory memory{};
  return call("nvmlDeviceGetMemoryInfo", handle, &memory) == kSuccess ? memory : nvml::Memory{};
}

Bytes Nvidia::memory_in_use(const Unit& unit) const {
  return bytes_if_told(read_memory(unit.handle).used).value_or(0);
}

bool Nvidia::has_grown() const {
  return std::any_of(units_.begin(), units_.end(), [this](const Unit& unit) {
    return memory_in_use(unit) - unit.used > std::max(kNotableOnGpu, unit.used / 100);
  });
}

// The GPU's counter of energy takes 3 to 4 ms of CPU time to read, which is four times all the rest of a
// round.
std::optional<std::int64_t> Nvidia::read_power(nvml::Handle card) const {
  unsigned milliwatts = 0;
  if (call("nvmlDeviceGetPowerUsage", card, &milliwatts) != kSuccess) return std::nullopt;
  return milliwatts;
}

// Some drivers write larger entries through the functions that end in _v3, so those are never used.
std::optional<std::vector<Process>> Nvidia::list(const char* kind, nvml::Handle handle) const {
  const std::string name = std::string("nvmlDeviceGet") + kind + "RunningProcesses";
  std::vector<Process> processes;
  const auto list_as = [&](const std::string& function, auto entries) {
    const int status = fill(function, handle, entries);
    for (const auto& entry : entries)
      processes.push_back({static_cast<pid_t>(entry.pid), bytes_if_told(entry.memory)});
    return status;
  };
  int status = list_as(name + "_v2", std::vector<nvml::Process>());
  if (status == nvml::kNoSuchFunction) status = list_as(name, std::vector<nvml::OldProcess>());
  return status == kSuccess ? std::optional(processes) : std::nullopt;
}

Device Nvidia::read_processes(Unit& unit) const {
  unit.used = memory_in_use(unit);
  Device device = unit.device;
  auto listed = list("Compute", unit.handle);
  if (!listed) {
    device.state = State::kLost;
    return device;
  }
  std::vector<Process>& processes = device.processes = std::move(*listed);
  const auto add = [&](const char* kind) {
    const auto more = list(kind, unit.handle).value_or(std::vector<Process>());
    for (const Process& process : more) {
      const auto is_same = [&](const Process& known) { return known.pid == process.pid; };
      if (std::none_of(processes.begin(), processes.end(), is_same)) processes.push_back(process);
    }
    return !more.empty();
  };
  // The server of MPS works for its clients, and is given their time. It is on the GPU while any of them is.
  unit.has_clients = !processes.empty() && add("MPSCompute");
  processes.erase(std::remove_if(processes.begin(), processes.end(), is_mps_server), processes.end());
  add("Graphics");
  return device;
}

void Nvidia::read_work(Unit& unit, Device& device) const {
  nvml::Utilization utilization{};
  if (device.processes.empty() ||
      call("nvmlDeviceGetUtilizationRates", unit.handle, &utilization) != kSuccess)
    return;
  device.busy = utilization.gpu_percent * (kAlways / 100);
  if (device.processes.size() > 1 && !unit.has_clients) share_out_work(unit, device);
}

void Nvidia::share_out_work(Unit& unit, Device& device) const {
  std::vector<nvml::ProcessSample> samples;
  const int status = fill("nvmlDeviceGetProcessUtilization", unit.handle, samples, unit.sampled_until);
  if (status != kSuccess && status != nvml::kNotFound) return;
  std::int64_t all = 0;
  for (Process& process : device.processes) {
    process.busy = 0;
    for (const nvml::ProcessSample& sample : samples) {
      unit.sampled_until = std::max(unit.sampled_until, sample.microseconds);
      if (static_cast<pid_t>(sample.pid) == process.pid) process.busy = sample.gpu_percent * (kAlways / 100);
    }
    all += process.busy.value_or(0);
  }
  // The samples come seconds apart on a shared GPU, and some drivers give them the pids of another namespace.
  if (all > 0 || device.busy == 0) return;
  for (Process& process : device.processes) process.busy.reset();
}

}  // namespace jobgauge::gpu
