#include "core/proc/runtimes.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>

#include "core/os/descriptor.hpp"
#include "scratch_folder.hpp"

namespace jobgauge::proc {
namespace {

// Gives the size of a JVM that is seen once with `shared`, after which the job takes 200 MiB more of that.
std::optional<double> jvm_after_shared_growth(Bytes shared) {
  const ScratchFolder proc("jobgauge-runtimes");
  const Descriptor root(open(proc.path().c_str(), O_PATH | O_CLOEXEC));
  Status status;
  status.name = "java";
  status.threads = 20;
  status.anonymous = 40 * kMiB;
  status.shared = shared;

  Runtimes runtimes;
  Runtimes::Finding finding;
  runtimes.note_memory(status.anonymous, shared);
  runtimes.begin_look();
  runtimes.look_at(kSecond, root.get(), 1, status, finding);
  runtimes.end_look(status.anonymous + shared);
  runtimes.note_memory(status.anonymous, shared + 200 * kMiB);
  runtimes.note_memory(0, 0);
  return runtimes.value("unsizedJvmBytes");
}

TEST_CASE("a heap in shared memory that grows after the last look is the JVM's") {
  CHECK(jvm_after_shared_growth(10 * kMiB) == 250 * kMiB);
}

TEST_CASE("tmpfs files are not the heap of a JVM that has only its counters there") {
  CHECK(jvm_after_shared_growth(32 * kKiB) == 40 * kMiB + 32 * kKiB);
}

}  // namespace
}  // namespace jobgauge::proc
