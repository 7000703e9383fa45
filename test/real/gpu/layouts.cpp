// This compiles only if gpu-reader's idea of NVIDIA's library agrees with NVIDIA's header.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "tools/gpu/nvml.hpp"

namespace jobgauge::nvml {

#define SAME(Ours, ours, Theirs, theirs)                                                              \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

SAME(OldProcess, pid, nvmlProcessInfo_v1_t, pid);
SAME(OldProcess, memory, nvmlProcessInfo_v1_t, usedGpuMemory);
SAME(Process, pid, nvmlProcessInfo_v2_t, pid);
SAME(Process, memory, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME(Memory, total, nvmlMemory_t, total);
SAME(Memory, used, nvmlMemory_t, used);
SAME(NewMemory, total, nvmlMemory_v2_t, total);
SAME(NewMemory, used, nvmlMemory_v2_t, used);
SAME(Utilization, gpu_percent, nvmlUtilization_t, gpu);
SAME(ProcessSample, pid, nvmlProcessUtilizationSample_t, pid);
SAME(ProcessSample, microseconds, nvmlProcessUtilizationSample_t, timeStamp);
SAME(ProcessSample, gpu_percent, nvmlProcessUtilizationSample_t, smUtil);

static_assert(sizeof(Handle) == sizeof(nvmlDevice_t) && sizeof(int) == sizeof(nvmlReturn_t));
static_assert(kSuccess == NVML_SUCCESS && kNotFound == NVML_ERROR_NOT_FOUND);
static_assert(NewMemory{}.version == nvmlMemory_v2);
static_assert(kBufferTooSmall == NVML_ERROR_INSUFFICIENT_SIZE);
static_assert(kNoSuchFunction == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(kNotAvailable == static_cast<std::uint64_t>(NVML_VALUE_NOT_AVAILABLE));
static_assert(kLongestText >= NVML_DEVICE_UUID_V2_BUFFER_SIZE &&
              kLongestText >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);

// These are the arguments with which native/tools/gpu/nvidia.cpp calls each function.
#define TAKES(function, ...) static_assert(std::is_same_v<decltype(function), nvmlReturn_t(__VA_ARGS__)>)

TAKES(nvmlInit_v2, void);
TAKES(nvmlDeviceGetCount_v2, unsigned*);
TAKES(nvmlDeviceGetHandleByIndex_v2, unsigned, nvmlDevice_t*);
TAKES(nvmlDeviceGetUUID, nvmlDevice_t, char*, unsigned);
TAKES(nvmlDeviceGetName, nvmlDevice_t, char*, unsigned);
TAKES(nvmlDeviceGetMinorNumber, nvmlDevice_t, unsigned*);
TAKES(nvmlDeviceGetMemoryInfo, nvmlDevice_t, nvmlMemory_t*);
TAKES(nvmlDeviceGetMemoryInfo_v2, nvmlDevice_t, nvmlMemory_v2_t*);
TAKES(nvmlDeviceGetMigMode, nvmlDevice_t, unsigned*, unsigned*);
TAKES(nvmlDeviceGetMaxMigDeviceCount, nvmlDevice_t, unsigned*);
TAKES(nvmlDeviceGetMigDeviceHandleByIndex, nvmlDevice_t, unsigned, nvmlDevice_t*);
TAKES(nvmlDeviceGetPowerUsage, nvmlDevice_t, unsigned*);
TAKES(nvmlDeviceGetUtilizationRates, nvmlDevice_t, nvmlUtilization_t*);
TAKES(nvmlDeviceGetProcessUtilization, nvmlDevice_t, nvmlProcessUtilizationSample_t*, unsigned*,
      unsigned long long);
TAKES(nvmlDeviceGetComputeRunningProcesses, nvmlDevice_t, unsigned*, nvmlProcessInfo_v1_t*);
TAKES(nvmlDeviceGetGraphicsRunningProcesses, nvmlDevice_t, unsigned*, nvmlProcessInfo_v1_t*);
TAKES(nvmlDeviceGetMPSComputeRunningProcesses, nvmlDevice_t, unsigned*, nvmlProcessInfo_v1_t*);
TAKES(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDevice_t, unsigned*, nvmlProcessInfo_v2_t*);
TAKES(nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlDevice_t, unsigned*, nvmlProcessInfo_v2_t*);
TAKES(nvmlDeviceGetMPSComputeRunningProcesses_v2, nvmlDevice_t, unsigned*, nvmlProcessInfo_v2_t*);

}  // namespace jobgauge::nvml
