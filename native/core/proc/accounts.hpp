#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "core/proc/process.hpp"
#include "core/proc/rank.hpp"
#include "core/program_use.hpp"

namespace jobgauge::proc {

// What one program or one rank has used.
struct Account {
  ProgramUse use;
  // Its wall time has been counted up to here.
  Nanos alive_until = 0;
  Bytes heap = 0;
  Bytes shared = 0;
  // For a rank, the CPU time of the process that it is named after.
  Nanos namesake_cpu = 0;
  // Whether the rank's task is an MPI daemon. Then it has only Slurm's TaskProlog and TaskEpilog.
  bool is_daemons = false;

  void note_alive(Nanos since, Nanos now);
  void add_memory(const Process& process);
};

// Keeps the accounts of a target's programs and ranks, and shares out its peak among them.
class Accounts {
 public:
  // An account keeps its address. These give null once there are too many.
  Account* of_program(const std::string& name);
  Account* of_rank(const Rank& rank);

  // Each look calls the first, adds the memory of each process to its accounts, and calls the second with the
  // target's needed memory.
  void clear_memory();
  void share_out(Bytes needed, bool is_any_exiting);

  Breakdown take_breakdown();
  [[nodiscard]] Bytes held() const { return held_; }
  [[nodiscard]] size_t programs() const { return programs_.size(); }

 private:
  static constexpr size_t kMost = 512;

  template <typename Visit>
  void for_each(Visit visit) {
    for (auto& [name, account] : programs_) visit(account);
    for (auto& [rank, account] : ranks_) visit(account);
  }

  std::unordered_map<std::string, Account> programs_;
  std::map<Rank, Account> ranks_;
  Bytes held_ = 0;
  // The target's needed memory at the latest look, at the highest, and at the highest since the last batch.
  Bytes needed_ = 0;
  Bytes highest_needed_ = -1;
  Bytes highest_recently_ = -1;
};

}  // namespace jobgauge::proc
