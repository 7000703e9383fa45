#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/units.hpp"

namespace jobgauge::proc {

// A runtime whose heap is bounded by something other than what the program keeps in it.
struct Runtime {
  // All but the last allow themselves a share of the memory limit.
  enum Kind : size_t { kJvm, kNode, kDotnet, kDuckdb, kDask, kSizedJvm, kCount };

  Kind kind;
  // The heap that a JVM's options allow it, whatever the limit is.
  Bytes allowed_heap = 0;
  // Whether Dask has started it as one of its workers.
  bool is_worker = false;
};

// Finds what a process is. Its libraries are dear to read, and are passed over unless `looks_inside`.
std::optional<Runtime> find_runtime(int proc_root, pid_t pid, std::string_view name, bool looks_inside);

}  // namespace jobgauge::proc
