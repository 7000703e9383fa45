// A process that uses known amounts of a GPU. Each argument is one step:
//
//   take:MIB            allocate and fill that much of the GPU's memory
//   pooled:MIB          the same, from a stream's pool
//   pinned:MIB          the same with the host's memory, as the driver allocates it
//   registered:MIB      the same with memory of the heap, which the driver then pins
//   managed:MIB         the same with managed memory, filled on the host
//   map:PATH            map a file and read all of it, for good
//   migrate             have the GPU write to all the managed memory
//   free                give back all that has been taken
//   busy:PERCENT:MS     keep the GPU busy for that share of every 20 ms, for that long
//   rest:MS             do nothing for that long
//   mark:NAME           begin a phase
//   joules              print the first GPU's own count of energy
//   sh:COMMAND          run a command
//   say:WORD  wait      print a line; wait for a byte of input, or its end
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

std::vector<std::function<void()>> releases;
std::vector<std::pair<char*, size_t>> managed;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(unsigned long long length) {
  for (const auto start = nanoseconds(); nanoseconds() - start < length;) {
  }
}

__global__ void touch(char* memory, size_t size) {
  for (size_t at = (blockIdx.x * blockDim.x + threadIdx.x) * size_t{4096}; at < size;
       at += size_t{4096} * gridDim.x * blockDim.x)
    memory[at] = 2;
}

void keep_busy(int percent, milliseconds length) {
  const auto start = steady_clock::now();
  for (auto turn = start; turn < start + length; std::this_thread::sleep_until(turn += milliseconds(20))) {
    spin<<<64, 256>>>(percent * 200'000ULL);
    check(cudaDeviceSynchronize());
  }
}

template <typename... Arguments>
void call_nvml(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libnvidia-ml.so.1", RTLD_LAZY), name);
  if (reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0) std::exit(1);
}

void print_joules() {
  void* gpu = nullptr;
  unsigned long long millijoules = 0;
  call_nvml("nvmlInit_v2");
  call_nvml("nvmlDeviceGetHandleByIndex_v2", 0U, &gpu);
  call_nvml("nvmlDeviceGetTotalEnergyConsumption", gpu, &millijoules);
  std::printf("joules %llu\n", millijoules / 1000);
}

void take(const std::string& kind, size_t size) {
  char* memory = nullptr;
  if (kind == "take" || kind == "pooled") {
    check(kind == "take" ? cudaMalloc(&memory, size) : cudaMallocAsync(&memory, size, nullptr));
    check(cudaMemset(memory, 1, size));
    releases.emplace_back([=] { check(cudaFree(memory)), check(cudaDeviceSynchronize()); });
    return check(cudaDeviceSynchronize());
  }
  if (kind == "pinned") {
    check(cudaMallocHost(&memory, size));
    releases.emplace_back([=] { check(cudaFreeHost(memory)); });
  } else if (kind == "managed") {
    check(cudaMallocManaged(&memory, size));
    managed.emplace_back(memory, size);
    releases.emplace_back([=] { check(cudaFree(memory)); });
  } else if (kind == "registered") {
    memory = static_cast<char*>(std::aligned_alloc(4096, size));
    check(cudaHostRegister(memory, size, cudaHostRegisterDefault));
    releases.emplace_back([=] { check(cudaHostUnregister(memory)), std::free(memory); });
  } else {
    std::fprintf(stderr, "there is no step \"%s\"\n", kind.c_str());
    std::exit(2);
  }
  std::memset(memory, 1, size);
}

void run_step(const std::string& verb, const std::string& rest) {
  if (verb == "free") {
    for (const auto& release : releases) release();
    releases.clear();
    managed.clear();
  } else if (verb == "map") {
    const int file = open(rest.c_str(), O_RDONLY);
    if (mmap(nullptr, lseek(file, 0, SEEK_END), PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0) == MAP_FAILED)
      std::exit(1);
  } else if (verb == "migrate") {
    for (const auto& [memory, size] : managed) touch<<<256, 256>>>(memory, size);
    check(cudaDeviceSynchronize());
  } else if (verb == "busy") {
    keep_busy(std::stoi(rest), milliseconds(std::stoi(rest.substr(rest.find(':') + 1))));
  } else if (verb == "rest") {
    std::this_thread::sleep_for(milliseconds(std::stoi(rest)));
  } else if (verb == "mark" || verb == "sh") {
    if (std::system((verb == "sh" ? rest : "jobgauge-mark " + rest).c_str()) != 0) std::exit(1);
  } else if (verb == "say") {
    std::puts(rest.c_str());
    std::fflush(stdout);
  } else if (verb == "joules") {
    print_joules();
  } else if (verb == "wait") {
    std::getchar();
  } else {
    take(verb, std::stoull(rest) << 20);
  }
}

}  // namespace

int main(int count, char** words) {
  for (int index = 1; index < count; ++index) {
    const std::string step = words[index];
    const size_t colon = step.find(':');
    run_step(step.substr(0, colon), colon == std::string::npos ? "" : step.substr(colon + 1));
  }
}
