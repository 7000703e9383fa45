#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/proc/memory.hpp"

namespace jobgauge::proc {

// Follows the runtimes that allow themselves a share of the memory limit, unless they are given a size.
// src/core/advice/runtimes.ts has the shares. A size that is not on the command line is not seen, which errs
// on the safe side.
class Runtimes {
 public:
  enum Kind : size_t { kJvm, kNode, kDotnet, kDuckdb, kDask, kCount };

  // What a process was found to be. The caller keeps one for each process, from look to look.
  struct Finding {
    std::optional<Kind> kind;
    // What the process had at the time.
    std::string name;
    Bytes libraries = 0;
    // Whether Dask has started it as one of its workers.
    bool is_worker = false;
  };

  // A look calls these in turn, and the second for each process.
  void begin_look();
  void look_at(int proc_root, pid_t pid, const Status& status, Finding& finding);
  void end_look();
  // Call this after each reading with the target's anonymous memory, so that growth between looks is not
  // lost.
  void note_heap(Bytes heap);

  // Whether the heap has grown so much that a runtime may have begun, or be larger than it is thought to be.
  [[nodiscard]] bool has_grown() const;
  // Gives the `ReaderValue` of a runtime: the most of its share that it has used.
  [[nodiscard]] std::optional<double> value(std::string_view name) const;

 private:
  using Sizes = std::array<Bytes, kCount>;

  void note_end(size_t kind, Bytes seen);

  // The memory of each kind's largest process, at the latest look and at the one before.
  Sizes seen_{};
  Sizes seen_before_{};
  std::int64_t workers_ = 0;
  Bytes largest_worker_ = 0;
  // The most that a process of each kind which has ended may have had.
  Sizes of_ended_{};
  Bytes heap_ = 0;
  Bytes heap_at_look_ = 0;
  Bytes highest_at_look_ = 0;
  Bytes highest_since_look_ = 0;
};

}  // namespace jobgauge::proc
