// Gives every parser of a kernel file the same text. The sanitizers catch a stray read or an overflow.
#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/cgroup/cpu.hpp"
#include "core/cgroup/field_probe.hpp"
#include "core/cgroup/limit.hpp"
#include "core/cgroup/memory_stat.hpp"
#include "core/proc/address_limits.hpp"
#include "core/proc/async_io.hpp"
#include "core/proc/discovery.hpp"
#include "core/proc/io.hpp"
#include "core/proc/jvm_counters.hpp"
#include "core/proc/jvm_options.hpp"
#include "core/proc/mappings.hpp"
#include "core/proc/memory.hpp"
#include "core/proc/mounts.hpp"
#include "core/proc/srun_options.hpp"
#include "core/proc/stat.hpp"
#include "require.hpp"

namespace jobgauge {
namespace {

void require_counts(std::initializer_list<std::int64_t> counts) {
  require(std::min(counts) >= 0, "no count is negative");
}

void check(const cgroup::MemoryStat& stat) {
  require_counts({stat.heap, stat.shared, stat.cache, stat.swapped, stat.swap_cached, stat.inherited_limit});
  require(stat.resident >= stat.heap + stat.shared,
          "the heap and shared memory are parts of what is resident");
}

// The parser remembers where it found each key, so it also gets texts in which they have moved or gone.
void fuzz_memory_stat(std::string_view text, cgroup::Version version, std::string_view shared_key) {
  constexpr Bytes kPlausible = Bytes{1} << 50;
  cgroup::MemoryStatParser parser(version);
  const auto first = parser.parse(text);
  const auto shared = find_field(text, shared_key);
  if (first && shared && *shared < kPlausible) {
    require(first->shared - first->locked == *shared, "it agrees with a plain search of the lines");
  }
  for (const auto later : {text, text.substr(text.size() / 8), text.substr(0, text.size() / 2), text}) {
    if (const auto stat = parser.parse(later)) check(*stat);
  }
}

void fuzz_cgroup_files(std::string_view text) {
  fuzz_memory_stat(text, cgroup::Version::kV1, "total_shmem");
  fuzz_memory_stat(text, cgroup::Version::kV2, "shmem");
  for (const auto cpu : {cgroup::parse_cpuacct_stat(text), cgroup::parse_cpu_stat(text)}) {
    if (cpu) require_counts({cpu->total, cpu->user, cpu->system, cpu->user + cpu->system});
  }
  cgroup::BlockDevices devices("/dev/null", "/dev/null");
  for (const cgroup::Field& field : {cgroup::Field{}, {"pgmajfault"}, {"some", "total"}, {"", "rbytes"}})
    require(cgroup::parse_field(text, field, devices).value_or(0) >= 0, "no field is negative");
  require_counts({cgroup::parse_limit(text).value_or(0), find_field(text, "oom_kill").value_or(0)});
}

void fuzz_process_files(std::string_view text) {
  if (const auto stat = proc::parse_stat(text)) {
    for (const proc::Usage& usage : {stat->own, stat->reaped}) {
      require_counts({usage.user, usage.system, usage.major_faults, stat->threads});
    }
  }
  if (const auto statm = proc::parse_statm(text))
    require_counts({statm->mapped, statm->anonymous, statm->backed});
  if (const auto status = proc::parse_status(text)) require_counts({status->shared, status->swapped});
  if (const auto rollup = proc::parse_rollup(text))
    require_counts({rollup->anonymous_of_others, rollup->shared});
  if (const auto io = proc::parse_io(text)) require_counts({io->read, io->written});
  proc::parse_address_limits(text);
  proc::parse_traffic(text);
  proc::parse_ring(text);
  proc::parse_mount(text);
  proc::anonymous_around(text, Bytes{1} << 40);
  require_counts({proc::size_of_stacks(text)});
  proc::parse_srun_options(text, text);
  for (const auto& mapping : proc::parse_mappings(text))
    require_counts({mapping.start, mapping.end - mapping.start, mapping.offset});
  require_counts({proc::jvm_sizes(text, text).most});
  if (const auto counters = proc::parse_jvm_counters("\xca\xfe\xc0\xc0" + std::string(text)))
    require_counts({counters->heap_in_use});
  proc::parse_newest_pid(text);
}

}  // namespace
}  // namespace jobgauge

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  jobgauge::fuzz_cgroup_files(text);
  jobgauge::fuzz_process_files(text);
  return 0;
}
