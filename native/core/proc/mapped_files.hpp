#pragma once

#include <unordered_map>
#include <vector>

#include "core/os/paced_task.hpp"
#include "core/proc/rollup_pass.hpp"

namespace jobgauge::proc {

// The pages of files that some processes have mapped, each page counted once, whoever is billed for it.
//
// Processes mostly map the same files, so the one that maps most stands for all. Where the others map much
// too, a `RollupPass` finds each one's share of the pages.
class MappedFiles {
 public:
  struct Mapper {
    pid_t pid = 0;
    Bytes mapped = 0;
    Bytes locked = 0;
  };

  // Takes what a look at the processes has found.
  void note(std::vector<Mapper> mappers);
  // Starts a pass, or takes in the result of one. Returns whether there was a result.
  bool update(Nanos now, int proc_root);

  [[nodiscard]] Bytes mapped() const { return mapped_; }
  // The part of `mapped` that is locked in memory.
  [[nodiscard]] Bytes locked() const { return locked_; }

 private:
  [[nodiscard]] Bytes count_once(Bytes Mapper::*kind) const;

  std::vector<Mapper> mappers_;
  PacedTask<RollupPass> pass_{200};
  std::unordered_map<pid_t, Bytes> shares_;
  // What the processes map beside the one that maps most: now, and when the latest pass began.
  Bytes in_others_ = 0;
  Bytes in_others_at_pass_ = 0;
  Bytes mapped_ = 0;
  Bytes locked_ = 0;
};

}  // namespace jobgauge::proc
