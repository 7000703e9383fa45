#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/proc/find_runtime.hpp"
#include "core/proc/jvm.hpp"
#include "core/proc/memory.hpp"

namespace jobgauge::proc {

// Follows how much memory the `Runtime`s among a target's processes have, and how much more they may take.
// src/core/advice/runtimes.ts makes a request of that.
class Runtimes {
 public:
  // What a process was found to be. The caller keeps one for each process, from look to look.
  struct Finding {
    std::optional<Runtime> runtime;
    // What the process had at the time.
    std::string name;
    Bytes libraries = 0;
    Jvm jvm;
    // The size of a .NET process's stacks, and how many threads it had when that was read.
    Bytes stacks = 0;
    std::int64_t threads = 0;
  };

  static bool has_value(std::string_view name);

  // A look calls these in turn, and the second for each process. `needed` is the target's needed memory.
  void begin_look();
  void look_at(Nanos now, int proc_root, pid_t pid, const Status& status, Finding& finding);
  void end_look(Bytes needed);
  // Call this after each reading with the target's anonymous and shared memory, so that growth between looks
  // is not lost.
  void note_memory(Bytes anonymous, Bytes shared);

  // Whether the heap has grown so much that a runtime may have begun, or be larger than it is thought to be.
  [[nodiscard]] bool has_grown() const;
  // Gives the `ReaderValue`s that src/core/figures/signs.ts describes.
  [[nodiscard]] std::optional<double> value(std::string_view name) const;

 private:
  using Sizes = std::array<Bytes, Runtime::kCount>;

  struct Look {
    // The memory of each kind's largest process.
    Sizes largest{};
    std::int64_t workers = 0;
    Bytes largest_worker = 0;
    std::int64_t jvms = 0;
    // How much more the JVMs' options allow them than they have.
    Bytes room_of_jvms = 0;
    // What they have outside their heaps, beyond what any JVM has.
    Bytes outside_jvm_heaps = 0;
    // The sum of `Jvm::unread`.
    Bytes unread_of_jvms = 0;
    // Whether a JVM keeps its heap in shared memory, as the Z collector does.
    bool has_shared_heap = false;
  };

  // The part of the target's memory in which a runtime's heap can grow.
  [[nodiscard]] Bytes heaps() const { return anonymous_ + (look_.has_shared_heap ? shared_ : 0); }
  void add_jvm(JvmSizes sizes, const Jvm& jvm, Bytes heap, Bytes shared);
  void note_committed(int proc_root, pid_t pid, const Status& status, Finding& finding);
  void note_end(size_t kind, Bytes seen);

  Look look_;
  Sizes largest_before_{};
  // The most that a process of each kind which has ended may have had.
  Sizes of_ended_{};
  Bytes most_committed_by_dotnet_ = 0;
  std::int64_t most_jvms_ = 0;
  Bytes with_full_jvms_ = 0;
  // What that is if one of the latest look's JVMs ends before it has been read again.
  Bytes with_unread_jvms_ = 0;
  Bytes outside_jvm_heaps_ = 0;
  Bytes anonymous_ = 0;
  Bytes shared_ = 0;
  Bytes heap_at_look_ = 0;
  Bytes highest_at_look_ = 0;
  Bytes highest_since_look_ = 0;
};

}  // namespace jobgauge::proc
