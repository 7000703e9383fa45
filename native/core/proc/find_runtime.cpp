#include "core/proc/find_runtime.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "core/proc/mappings.hpp"
#include "core/proc/words.hpp"

namespace jobgauge::proc {
namespace {

using Texts = std::initializer_list<std::string_view>;

// What a process shows of its runtime.
class Clues {
 public:
  Clues(int proc_root, pid_t pid, std::string_view name, bool looks_inside)
      : proc_root_(proc_root), pid_(pid), name_(name), maps_(looks_inside ? read_maps(proc_root, pid) : "") {}

  [[nodiscard]] bool is_named(Texts names) const {
    return std::find(names.begin(), names.end(), name_) != names.end();
  }

  [[nodiscard]] bool has_library(Texts parts) const {
    return std::any_of(parts.begin(), parts.end(),
                       [&](std::string_view part) { return maps_.find(part) != std::string::npos; });
  }

  [[nodiscard]] bool has_argument(Texts starts) const { return has_word("cmdline", starts); }

  // With setproctitle a worker has its address for a command line, and its environment is overwritten.
  [[nodiscard]] bool is_dask_worker() const {
    if (name_.substr(0, 4) == "dask")
      return has_argument({"dask worker [t", "dask-worker [t", "dask worker [u"});
    return has_argument({"--multiprocessing-fork"}) &&
           has_word("environ", {"__DASK_PARENT_PID=", "DASK_PARENT="});
  }

  [[nodiscard]] Runtime as_jvm() const {
    const std::string arguments = read_words(proc_root_, pid_, "cmdline");
    // A program that has the JVM as a library can override its variables unseen.
    const bool is_alone = is_named({"java"});
    const std::string environment = is_alone ? read_words(proc_root_, pid_, "environ") : "";
    std::string_view counters =
        std::string_view(maps_).substr(std::min(maps_.find("/tmp/hsperfdata_"), maps_.size()));
    return {Runtime::kJvm, false, !is_alone || has_word_starting(arguments, "@"),
            jvm_sizes(arguments, environment), std::string(take_until(counters, '\n'))};
  }

 private:
  [[nodiscard]] bool has_word(const char* file, Texts starts) const {
    const std::string words = read_words(proc_root_, pid_, file);
    return std::any_of(starts.begin(), starts.end(),
                       [&](std::string_view start) { return has_word_starting(words, start); });
  }

  int proc_root_;
  pid_t pid_;
  std::string_view name_;
  std::string maps_;
};

}  // namespace

std::optional<Runtime> find_runtime(int proc_root, pid_t pid, std::string_view name, bool looks_inside) {
  const Clues clues(proc_root, pid, name, looks_inside);
  // A program can have libjvm.so and never start it.
  if (clues.is_named({"java"}) || clues.has_library({"/libjava.so"})) return clues.as_jvm();
  // Node.js renames its first thread from version 24.
  if (clues.is_named({"node", "MainThread"}) &&
      !clues.has_argument({"--max-old-space-size=", "--max_old_space_size="}))
    return Runtime{Runtime::kNode};
  if (looks_inside && clues.is_dask_worker()) return Runtime{Runtime::kDask, true};
  // Dask has no library of its own, and little else loads both of these.
  if (clues.has_library({"/tornado/speedups."}) && clues.has_library({"/msgpack/_cmsgpack."}))
    return Runtime{Runtime::kDask};
  if (clues.is_named({"dotnet"}) || clues.has_library({"/libcoreclr.so"})) return Runtime{Runtime::kDotnet};
  if (clues.is_named({"duckdb"}) ||
      clues.has_library({"/libduckdb", "duckdb.cpython-", "/duckdb.so", "/duckdb.node"}))
    return Runtime{Runtime::kDuckdb};
  return std::nullopt;
}

}  // namespace jobgauge::proc
