#include "core/sampling/with_programs.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/mman.h>

namespace jobgauge {
namespace {

// A job of this process alone, whose cgroup shows no change.
struct QuietJob final : TargetReader {
  bool read(Nanos /*now*/, Depth /*depth*/) override { return true; }
  bool is_at_rest(Nanos /*now*/) override { return true; }
  [[nodiscard]] std::vector<pid_t> processes() const override { return {getpid()}; }
};

TEST_CASE("a file that is mapped ends a rest, though the cgroup is not billed for it") {
  WithPrograms job(std::make_unique<QuietJob>(), {});
  job.read(kSecond, Depth::kExact);
  job.read(60 * kSecond, Depth::kExact);
  REQUIRE(job.is_at_rest(60 * kSecond + 100 * kMillisecond));

  const Descriptor file(open("/proc/self/exe", O_RDONLY));
  const auto size = static_cast<size_t>(lseek(file.get(), 0, SEEK_END));
  std::vector<void*> mappings;
  for (size_t mapped = 0; mapped < 64 * kMiB; mapped += size)
    mappings.push_back(mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file.get(), 0));
  CHECK_FALSE(job.is_at_rest(60 * kSecond + 900 * kMillisecond));
  for (void* mapping : mappings) munmap(mapping, size);
}

}  // namespace
}  // namespace jobgauge
