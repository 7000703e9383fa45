// What the sampler needs from a target, whether it is a cgroup or a process tree.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/faults.hpp"
#include "core/oom_snapshot.hpp"
#include "core/program_use.hpp"
#include "core/units.hpp"
#include "core/work.hpp"

namespace jobgauge {

struct CpuTime {
  Nanos total = 0;
  // The kernel counts these two in whole ticks, so they give the split and `total` gives the amount.
  Nanos user = 0;
  Nanos system = 0;
};

// Counters that only rise. Their origin is arbitrary, and one that cannot be measured is absent.
struct Totals {
  std::optional<CpuTime> cpu;
  std::optional<std::int64_t> oom_kills;
};

// The parts of a cgroup's memory. The first two are needed, and the cache is not.
struct MemoryParts {
  Bytes heap = 0;
  Bytes shared = 0;
  Bytes cache = 0;
};

struct Reading {
  Bytes needed = 0;
  MemoryParts parts;
  std::optional<Bytes> charged;
  // The kernel's own peak of `charged`.
  std::optional<Bytes> watermark;
  // The tightest limit on the target as a whole, its ancestors' and memory.high included.
  Bytes limit = kUnlimited;
  // How far usage can rise before some limit on the target, or inside it, has memory reclaimed.
  Bytes headroom = kUnlimited;
  // The heap that has been given back with MADV_FREE. It is charged, and not needed.
  Bytes lazy = 0;
  // The limit that the latest OOM victim was up against, which may be one inside the target.
  Bytes oom_limit = kUnlimited;
  // jobgauge's own memory, already taken out of `needed`.
  Bytes overhead = 0;
  // What a command's job holds beside the command, already taken out of `needed`.
  Bytes others = 0;
  // Whether some of the target's cgroups or processes could not be followed.
  bool truncated = false;

  Totals totals;
  // When `totals.cpu` was read. Most ticks leave it alone.
  Nanos cpu_read_at = 0;
  // The latest reading after which the target's probes are to be read too. Every exact reading is one.
  Nanos probes_due_at = 0;
};

enum class Depth {
  kGlance,            // Memory is fresh, and nothing else is read unless memory calls for it.
  kGlanceWithTotals,  // The same, with CPU time and the watermark.
  kTick,              // Memory is fresh, and the rest as fresh as is cheap.
  kExact,             // Everything is fresh: for the start, a mark and the end.
};

// One thread at a time calls a reader, though not always the same one.
class TargetReader {
 public:
  TargetReader() = default;
  TargetReader(const TargetReader&) = delete;
  TargetReader& operator=(const TargetReader&) = delete;
  virtual ~TargetReader() = default;

  // Returns false once the target has gone. `reading()` then keeps what was last known.
  virtual bool read(Nanos now, Depth depth) = 0;

  // Takes the cheapest look that there is. If it returns true, a reading would find nothing new.
  virtual bool is_at_rest(Nanos /*now*/) { return false; }

  // Gives the total CPU time that a reading would, if that is cheap to have. It changes no reading.
  virtual std::optional<Nanos> peek_cpu(Nanos /*now*/) { return std::nullopt; }

  // Starts the watermark again from current usage. Returns false where that is not possible or not ours to
  // do.
  virtual bool reset_watermark() { return false; }

  // These three are for a `SpikeWitness`, and change no reading. They give nothing where the counts are not
  // the target's alone.
  virtual std::optional<Bytes> read_watermark() { return std::nullopt; }
  virtual std::optional<Faults> read_faults() { return std::nullopt; }
  virtual std::optional<Work> read_work() { return std::nullopt; }

  // Says how the target stood just before the latest OOM kill, or else at the latest reading.
  [[nodiscard]] virtual OomSnapshot snapshot(bool /*at_kill*/) const { return {}; }

  // Returns a `ReaderValue` of src/base/addon/target-types.ts as of the latest reading, or nothing if it is
  // not known.
  [[nodiscard]] virtual std::optional<double> value(std::string_view /*name*/) const { return std::nullopt; }

  // Lists the processes that are in the target now.
  [[nodiscard]] virtual std::vector<pid_t> processes() const { return {}; }
  // Whether a process that an earlier list had has turned out to be no part of the target.
  [[nodiscard]] virtual bool disowns(pid_t /*pid*/) const { return false; }

  // Tells the reader that a process has been seen to come, to go or to become another program.
  virtual void note_process_change() {}

  // Tells the reader that a spike between the last two readings was that of a command's neighbours.
  virtual void note_neighbours_spike(Bytes /*height*/) {}

  // Tells the reader that its recent peak may have been another's, and so is no cover for a guess beneath it.
  virtual void forget_recent_peak() {}

  // Says what each program and rank has used so far, and starts their recent peaks again.
  virtual Breakdown take_breakdown() { return {}; }

  [[nodiscard]] const Reading& reading() const { return reading_; }

 protected:
  Reading reading_;
};

}  // namespace jobgauge
