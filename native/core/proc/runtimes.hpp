// The runtimes that take a share of the memory limit as their largest heap, unless they are given a size.
// src/core/advice/runtimes.ts has the shares.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "core/proc/words.hpp"

namespace jobgauge::proc {

struct Runtime {
  // The `ReaderValue` that gives the memory of the largest such process with no size.
  std::string_view value;
  std::array<std::string_view, 2> process_names;
  std::array<std::string_view, 2> size_options;
};

constexpr std::array<Runtime, 3> kRuntimes{{
    {"unsizedJvmBytes", {"java", "java"}, {"-Xmx", "-XX:MaxHeapSize="}},
    // Node.js renames its first thread from version 24.
    {"unsizedNodeBytes", {"node", "MainThread"}, {"--max-old-space-size=", "--max_old_space_size="}},
    {"unsizedDotnetBytes", {"dotnet", "dotnet"}, {}},
}};

// Returns the index of the process's runtime, if it is one of those and its command line gives it no size. A
// size that is set in the environment or in a file is not seen, which errs on the safe side.
inline std::optional<size_t> unsized_runtime(int proc_root, pid_t pid, std::string_view name) {
  for (size_t index = 0; index < kRuntimes.size(); ++index) {
    const auto& names = kRuntimes[index].process_names;
    const auto& options = kRuntimes[index].size_options;
    if (std::find(names.begin(), names.end(), name) == names.end()) continue;
    const std::string words = read_words(proc_root, pid, "cmdline");
    const auto is_given = [&](std::string_view option) { return has_word_starting(words, option); };
    if (std::none_of(options.begin(), options.end(), is_given)) return index;
  }
  return std::nullopt;
}

}  // namespace jobgauge::proc
