#include "core/proc/runtimes.hpp"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "core/proc/mappings.hpp"
#include "core/proc/words.hpp"

namespace jobgauge::proc {
namespace {

using Texts = std::initializer_list<std::string_view>;

constexpr std::array<std::string_view, Runtimes::kCount> kRuntimeValues{
    "unsizedJvmBytes", "unsizedNodeBytes", "unsizedDotnetBytes", "unsizedDuckdbBytes", "unsizedDaskBytes"};

// What a process shows of its runtime.
class Clues {
 public:
  // The libraries and the environment are dear to read, and show nothing unless `looks_inside`.
  Clues(int proc_root, pid_t pid, std::string_view name, bool looks_inside)
      : proc_root_(proc_root),
        pid_(pid),
        name_(name),
        maps_(looks_inside ? read_maps(proc_root, pid) : ""),
        is_dask_worker_(looks_inside && was_started_by_dask()) {}

  [[nodiscard]] bool is_named(Texts names) const {
    return std::find(names.begin(), names.end(), name_) != names.end();
  }

  [[nodiscard]] bool has_library(Texts parts) const {
    return std::any_of(parts.begin(), parts.end(),
                       [&](std::string_view part) { return maps_.find(part) != std::string::npos; });
  }

  [[nodiscard]] bool has_argument(Texts starts) const { return has_word("cmdline", starts); }

  [[nodiscard]] bool is_dask_worker() const { return is_dask_worker_; }

 private:
  // With setproctitle a worker has its address for a command line, and its environment is overwritten.
  [[nodiscard]] bool was_started_by_dask() const {
    if (name_.substr(0, 4) == "dask")
      return has_argument({"dask worker [t", "dask-worker [t", "dask worker [u"});
    return has_argument({"--multiprocessing-fork"}) &&
           has_word("environ", {"__DASK_PARENT_PID=", "DASK_PARENT="});
  }

  [[nodiscard]] bool has_word(const char* file, Texts starts) const {
    const std::string words = read_words(proc_root_, pid_, file);
    return std::any_of(starts.begin(), starts.end(),
                       [&](std::string_view start) { return has_word_starting(words, start); });
  }

  int proc_root_;
  pid_t pid_;
  std::string_view name_;
  std::string maps_;
  bool is_dask_worker_;
};

std::optional<Runtimes::Kind> unsized_runtime(const Clues& clues) {
  // MATLAB and R give a size to the JVM within them.
  const bool is_jvm = clues.is_named({"java"}) ||
                      (clues.has_library({"/libjvm.so"}) && !clues.is_named({"MATLAB", "R", "rsession"}));
  if (is_jvm && !clues.has_argument({"-Xmx", "-XX:MaxHeapSize="})) return Runtimes::kJvm;
  // Node.js renames its first thread from version 24.
  if (clues.is_named({"node", "MainThread"}) &&
      !clues.has_argument({"--max-old-space-size=", "--max_old_space_size="}))
    return Runtimes::kNode;
  // Dask has no library of its own, and little else loads both of these.
  if (clues.is_dask_worker() ||
      (clues.has_library({"/tornado/speedups."}) && clues.has_library({"/msgpack/_cmsgpack."})))
    return Runtimes::kDask;
  if (clues.is_named({"dotnet"}) || clues.has_library({"/libcoreclr.so"})) return Runtimes::kDotnet;
  if (clues.is_named({"duckdb"}) ||
      clues.has_library({"/libduckdb", "duckdb.cpython-", "/duckdb.so", "/duckdb.node"}))
    return Runtimes::kDuckdb;
  return std::nullopt;
}

}  // namespace

void Runtimes::begin_look() {
  seen_before_ = std::exchange(seen_, {});
  workers_ = largest_worker_ = 0;
}

void Runtimes::look_at(int proc_root, pid_t pid, const Status& status, Finding& finding) {
  // A runtime that is a library can be loaded at any time. The least request has room for a smaller heap.
  constexpr Bytes kNotableHeap = 16 * kMiB;
  const Bytes heap = status.anonymous + status.swapped;
  const bool looks_inside = heap >= kNotableHeap;
  if (finding.name != status.name || (looks_inside && finding.libraries != status.libraries)) {
    const Clues clues(proc_root, pid, status.name, looks_inside);
    finding = {unsized_runtime(clues), status.name, looks_inside ? status.libraries : 0,
               clues.is_dask_worker()};
  }
  if (!finding.kind) return;
  // Dask goes by all that is resident.
  const Bytes size = heap + (finding.kind == kDask ? status.mapped_files + status.shared : 0);
  const bool is_worker = finding.kind == kDask && finding.is_worker;
  Bytes& largest = is_worker ? largest_worker_ : seen_[*finding.kind];
  largest = std::max(largest, size);
  workers_ += is_worker ? 1 : 0;
}

void Runtimes::end_look() {
  // Dask gives each worker the same part of its share, however little the others use. Where it has no such
  // processes, it may have a worker within its own.
  if (workers_ > 0) seen_[kDask] = workers_ * largest_worker_;
  for (size_t kind = 0; kind < kCount; ++kind) {
    if (seen_[kind] == 0) note_end(kind, seen_before_[kind]);
  }
  heap_at_look_ = highest_since_look_ = heap_;
  highest_at_look_ = std::max(highest_at_look_, heap_);
}

bool Runtimes::has_grown() const {
  const Bytes seen = seen_ == Sizes{} ? highest_at_look_ : heap_at_look_;
  return heap_ > seen + seen / 4 + 16 * kMiB;
}

void Runtimes::note_heap(Bytes heap) {
  heap_ = heap;
  highest_since_look_ = std::max(highest_since_look_, heap);
  for (size_t kind = 0; kind < kCount; ++kind) {
    if (heap < heap_at_look_ - seen_[kind] / 2) note_end(kind, seen_[kind]);
  }
}

// A runtime often ends at its largest, and no later look can tell how large that was.
void Runtimes::note_end(size_t kind, Bytes seen) {
  if (seen > 0) of_ended_[kind] = std::max(of_ended_[kind], seen + highest_since_look_ - heap_at_look_);
}

std::optional<double> Runtimes::value(std::string_view name) const {
  const size_t kind = std::find(kRuntimeValues.begin(), kRuntimeValues.end(), name) - kRuntimeValues.begin();
  if (kind == kCount) return std::nullopt;
  // A heap that has grown since the look is taken to be the runtime's.
  const Bytes running = seen_[kind] > 0 ? seen_[kind] + std::max<Bytes>(heap_ - heap_at_look_, 0) : 0;
  const Bytes most = std::max(running, of_ended_[kind]);
  return most > 0 ? std::optional(most) : std::nullopt;
}

}  // namespace jobgauge::proc
