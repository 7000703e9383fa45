#include "core/proc/runtimes.hpp"

#include <algorithm>
#include <utility>

namespace jobgauge::proc {
namespace {

// The first are in the order of the kinds.
constexpr std::array<std::string_view, Runtime::kCount + 2> kRuntimeValues{
    "unsizedJvmBytes",  "unsizedNodeBytes", "unsizedDotnetBytes",    "unsizedDuckdbBytes",
    "unsizedDaskBytes", "sizedJvmBytes",    "withFullJvmHeapsBytes", "jvms"};

size_t index_of_value(std::string_view name) {
  return std::find(kRuntimeValues.begin(), kRuntimeValues.end(), name) - kRuntimeValues.begin();
}

}  // namespace

bool Runtimes::has_value(std::string_view name) { return index_of_value(name) < kRuntimeValues.size(); }

void Runtimes::begin_look() { largest_before_ = std::exchange(look_, {}).largest; }

void Runtimes::look_at(int proc_root, pid_t pid, const Status& status, Finding& finding) {
  // A runtime that is a library can be loaded at any time. The least request has room for a smaller heap.
  constexpr Bytes kNotableHeap = 16 * kMiB;
  // A JVM has about this much beside its heap, for classes, code and stacks.
  constexpr Bytes kBesideHeap = 64 * kMiB;
  const Bytes heap = status.anonymous + status.swapped;
  const bool is_notable = heap >= kNotableHeap;
  if (finding.name != status.name || (is_notable && finding.libraries != status.libraries)) {
    finding = {find_runtime(proc_root, pid, status.name, is_notable), status.name,
               is_notable ? status.libraries : 0};
  }
  if (!finding.runtime) return;
  const auto [kind, allowed_heap, is_worker] = *finding.runtime;
  // Dask goes by all that is resident.
  const Bytes size = heap + (kind == Runtime::kDask ? status.mapped_files + status.shared : 0);
  Bytes& largest = is_worker ? look_.largest_worker : look_.largest[kind];
  largest = std::max(largest, size);
  look_.workers += is_worker ? 1 : 0;
  if (kind == Runtime::kJvm || kind == Runtime::kSizedJvm) ++look_.jvms;
  // One that is smaller may be a neighbour's, and not have been found out yet.
  if (allowed_heap > 0 && is_notable)
    look_.room_of_jvms += std::max<Bytes>(allowed_heap + kBesideHeap - heap, 0);
}

void Runtimes::end_look(Bytes needed) {
  // Dask gives each worker the same part of its share, however little the others use. Where it has no such
  // processes, it may have a worker within its own.
  if (look_.workers > 0) look_.largest[Runtime::kDask] = look_.workers * look_.largest_worker;
  for (size_t kind = 0; kind < Runtime::kCount; ++kind) {
    if (look_.largest[kind] == 0) note_end(kind, largest_before_[kind]);
  }
  most_jvms_ = std::max(most_jvms_, look_.jvms);
  if (look_.room_of_jvms > 0) with_full_jvms_ = std::max(with_full_jvms_, needed + look_.room_of_jvms);
  heap_at_look_ = highest_since_look_ = heap_;
  highest_at_look_ = std::max(highest_at_look_, heap_);
}

bool Runtimes::has_grown() const {
  const Bytes seen = look_.largest == Sizes{} ? highest_at_look_ : heap_at_look_;
  return heap_ > seen + seen / 4 + 16 * kMiB;
}

void Runtimes::note_heap(Bytes heap) {
  heap_ = heap;
  highest_since_look_ = std::max(highest_since_look_, heap);
  for (size_t kind = 0; kind < Runtime::kCount; ++kind) {
    if (heap < heap_at_look_ - look_.largest[kind] / 2) note_end(kind, look_.largest[kind]);
  }
}

// A runtime often ends at its largest, and no later look can tell how large that was.
void Runtimes::note_end(size_t kind, Bytes seen) {
  if (seen > 0) of_ended_[kind] = std::max(of_ended_[kind], seen + highest_since_look_ - heap_at_look_);
}

std::optional<double> Runtimes::value(std::string_view name) const {
  std::int64_t most = 0;
  if (name == "jvms") most = most_jvms_;
  if (name == "withFullJvmHeapsBytes") most = with_full_jvms_;
  if (const size_t kind = index_of_value(name); kind < Runtime::kCount) {
    // A heap that has grown since the look is taken to be the runtime's.
    const Bytes seen = look_.largest[kind];
    most = std::max(seen > 0 ? seen + std::max<Bytes>(heap_ - heap_at_look_, 0) : 0, of_ended_[kind]);
  }
  return most > 0 ? std::optional(most) : std::nullopt;
}

}  // namespace jobgauge::proc
