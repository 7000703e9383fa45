// The part of the interface of libnvidia-ml.so.1 that is used. scripts/check/nvml holds it to NVIDIA's
// header.
#pragma once

#include <cstdint>

namespace jobgauge::nvml {

using Handle = void*;

constexpr int kSuccess = 0;
constexpr int kNotFound = 6;
constexpr int kBufferTooSmall = 7;
constexpr int kNoSuchFunction = 13;
constexpr unsigned kLongestText = 96;
constexpr std::uint64_t kNotAvailable = ~std::uint64_t{0};

struct OldProcess {
  unsigned pid;
  std::uint64_t memory;
};

struct Process {
  unsigned pid;
  std::uint64_t memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

// Unlike that of `Memory`, this `used` leaves out what the driver reserves.
struct NewMemory {
  unsigned version = 2U << 24 | sizeof(NewMemory);
  std::uint64_t total;
  std::uint64_t reserved;
  std::uint64_t free;
  std::uint64_t used;
};

struct Utilization {
  unsigned gpu_percent;
  unsigned memory_percent;
};

struct ProcessSample {
  unsigned pid;
  std::uint64_t microseconds;
  unsigned gpu_percent;
  unsigned memory_percent;
  unsigned encoder_percent;
  unsigned decoder_percent;
};

}  // namespace jobgauge::nvml
