#include "core/proc/runtimes.hpp"

#include <algorithm>
#include <utility>

#include "core/proc/mappings.hpp"

namespace jobgauge::proc {
namespace {

// The least request has room for a smaller heap than this.
constexpr Bytes kNotableHeap = 16 * kMiB;
// .NET counts what it has not touched too, and its threads' stacks alone are about this large.
constexpr Bytes kNotableWritable = 64 * kMiB;
constexpr std::int64_t kLeastThreadsOfJvm = 6;

// The first are in the order of the kinds.
constexpr std::array<std::string_view, Runtime::kCount + 3> kRuntimeValues{
    "unsizedJvmBytes",     "unsizedNodeBytes", "unsizedDotnetBytes",    "unsizedDuckdbBytes",
    "unsizedDaskBytes",    "sizedJvmBytes",    "withFullJvmHeapsBytes", "jvms",
    "outsideJvmHeapsBytes"};

size_t index_of_value(std::string_view name) {
  return std::find(kRuntimeValues.begin(), kRuntimeValues.end(), name) - kRuntimeValues.begin();
}

}  // namespace

bool Runtimes::has_value(std::string_view name) { return index_of_value(name) < kRuntimeValues.size(); }

void Runtimes::begin_look() { largest_before_ = std::exchange(look_, {}).largest; }

void Runtimes::look_at(Nanos now, int proc_root, pid_t pid, const Status& status, Finding& finding) {
  const Bytes heap = status.anonymous + status.swapped;
  // A runtime that is a library can be loaded at any time.
  const bool is_notable = heap >= kNotableHeap;
  const bool is_searched = is_notable || status.data >= kNotableWritable;
  if (finding.name != status.name || (is_searched && finding.libraries != status.libraries)) {
    finding.runtime = find_runtime(proc_root, pid, status.name, is_searched);
    finding.name = status.name;
    finding.libraries = is_searched ? status.libraries : 0;
  }
  if (!finding.runtime) return;
  const Runtime& runtime = *finding.runtime;
  if (runtime.kind == Runtime::kJvm) {
    // A fork has the libraries of a JVM and none of its threads. One that may have a size is not taken for
    // one without.
    if (status.threads < kLeastThreadsOfJvm) return;
    const bool is_known = finding.jvm.look(now, proc_root, pid, runtime.jvm_counters, heap);
    if (!runtime.may_have_other_options || (is_notable && is_known))
      add_jvm(runtime.jvm_sizes, finding.jvm, heap, status.shared);
    return;
  }
  if (runtime.kind == Runtime::kDotnet) note_committed(proc_root, pid, status, finding);
  // Dask goes by all that is resident.
  const Bytes size = heap + (runtime.kind == Runtime::kDask ? status.mapped_files + status.shared : 0);
  Bytes& largest = runtime.is_worker ? look_.largest_worker : look_.largest[runtime.kind];
  largest = std::max(largest, size);
  look_.workers += runtime.is_worker ? 1 : 0;
}

void Runtimes::add_jvm(JvmSizes sizes, const Jvm& jvm, Bytes heap, Bytes shared) {
  // A JVM has at least this much beside its heap, for classes, code and stacks.
  constexpr Bytes kBesideHeap = 64 * kMiB;
  sizes.raise(jvm.sizes());
  Bytes& largest = look_.largest[sizes.most > 0 ? Runtime::kSizedJvm : Runtime::kJvm];
  largest = std::max(largest, heap + shared);
  // Any JVM has a few pages of it, if its counters are in a tmpfs.
  if (shared >= kMiB) look_.has_shared_heap = true;
  ++look_.jvms;
  look_.outside_jvm_heaps += std::max<Bytes>(jvm.outside_heap() - kBesideHeap, 0);
  const Bytes allowed = std::max(sizes.initial, sizes.most);
  // One that is smaller may be a neighbour's, and not have been found out yet.
  if (allowed == 0 || heap < kNotableHeap) return;
  look_.room_of_jvms += std::max<Bytes>(allowed + std::max(kBesideHeap, jvm.outside_heap()) - heap, 0);
  look_.unread_of_jvms += jvm.unread(heap);
}

// .NET goes by all that it has made writable, though much of a large array may never be touched.
void Runtimes::note_committed(int proc_root, pid_t pid, const Status& status, Finding& finding) {
  if (finding.threads != status.threads) {
    const std::string maps = read_maps(proc_root, pid);
    if (maps.empty()) return;
    finding.stacks = size_of_stacks(maps);
    finding.threads = status.threads;
  }
  most_committed_by_dotnet_ = std::max(most_committed_by_dotnet_, status.data - finding.stacks);
}

void Runtimes::end_look(Bytes needed) {
  // Dask gives each worker the same part of its share, however little the others use. Where it has no such
  // processes, it may have a worker within its own.
  if (look_.workers > 0) look_.largest[Runtime::kDask] = look_.workers * look_.largest_worker;
  for (size_t kind = 0; kind < Runtime::kCount; ++kind) {
    if (look_.largest[kind] == 0) note_end(kind, largest_before_[kind]);
  }
  most_jvms_ = std::max(most_jvms_, look_.jvms);
  outside_jvm_heaps_ = std::max(outside_jvm_heaps_, look_.outside_jvm_heaps);
  if (look_.room_of_jvms > 0) with_full_jvms_ = std::max(with_full_jvms_, needed + look_.room_of_jvms);
  with_unread_jvms_ = look_.room_of_jvms > 0 ? needed + look_.room_of_jvms + look_.unread_of_jvms : 0;
  heap_at_look_ = highest_since_look_ = heaps();
  highest_at_look_ = std::max(highest_at_look_, heap_at_look_);
}

bool Runtimes::has_grown() const {
  const Bytes seen = look_.largest == Sizes{} ? highest_at_look_ : heap_at_look_;
  return heaps() > seen + seen / 4 + 16 * kMiB;
}

void Runtimes::note_memory(Bytes anonymous, Bytes shared) {
  anonymous_ = anonymous;
  shared_ = shared;
  highest_since_look_ = std::max(highest_since_look_, heaps());
  for (size_t kind = 0; kind < Runtime::kCount; ++kind) {
    if (heaps() < heap_at_look_ - look_.largest[kind] / 2) note_end(kind, look_.largest[kind]);
  }
}

// A runtime often ends at its largest, and no later look can tell how large that was.
void Runtimes::note_end(size_t kind, Bytes seen) {
  if (seen == 0) return;
  of_ended_[kind] = std::max(of_ended_[kind], seen + highest_since_look_ - heap_at_look_);
  with_full_jvms_ = std::max(with_full_jvms_, with_unread_jvms_);
}

std::optional<double> Runtimes::value(std::string_view name) const {
  std::int64_t most = 0;
  if (name == "jvms") most = most_jvms_;
  if (name == "outsideJvmHeapsBytes") most = outside_jvm_heaps_;
  if (name == "withFullJvmHeapsBytes") most = with_full_jvms_;
  if (const size_t kind = index_of_value(name); kind < Runtime::kCount) {
    // A heap that has grown since the look is taken to be the runtime's.
    const Bytes seen = look_.largest[kind];
    most = std::max(seen > 0 ? seen + std::max<Bytes>(heaps() - heap_at_look_, 0) : 0, of_ended_[kind]);
    if (kind == Runtime::kDotnet) most = std::max(most, most_committed_by_dotnet_);
  }
  return most > 0 ? std::optional(most) : std::nullopt;
}

}  // namespace jobgauge::proc
