#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/proc/jvm_options.hpp"

namespace jobgauge::proc {

// A runtime whose heap is bounded by something other than what the program keeps in it.
struct Runtime {
  // All but the last allow themselves a share of the memory limit. Any JVM is first found as `kJvm`.
  enum Kind : size_t { kJvm, kNode, kDotnet, kDuckdb, kDask, kSizedJvm, kCount };

  Kind kind;
  // Whether Dask has started it as one of its workers.
  bool is_worker = false;
  // What a JVM's command line and environment give it, and whether it can have had options from elsewhere.
  bool may_have_other_options = false;
  JvmSizes jvm_sizes;
  // The path of a JVM's counters, if it keeps any.
  std::string jvm_counters;
};

// Finds what a process is. Its libraries are dear to read, and are passed over unless `looks_inside`.
std::optional<Runtime> find_runtime(int proc_root, pid_t pid, std::string_view name, bool looks_inside);

}  // namespace jobgauge::proc
