#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/proc/discovery.hpp"
#include "core/proc/shared_pages.hpp"
#include "core/proc/survey.hpp"
#include "core/proc/unseen_shared.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::proc {

struct TreeSpec {
  std::string proc_root = "/proc";
  pid_t root = 0;
  // The root is our launcher: only what it reaps and what is beneath it count.
  bool root_is_launcher = false;
  // Processes to leave out, with their descendants.
  std::vector<pid_t> excluded;
};

// A process and its descendants, followed through /proc. One that has been seen stays in the tree when
// it is orphaned. The target has gone when the root has exited.
class TreeReader final : public TargetReader {
 public:
  static constexpr size_t kMaxProcesses = 4096;

  // Throws std::system_error if the root cannot be read.
  explicit TreeReader(const TreeSpec& spec);

  bool read(Nanos now, Depth depth) override;
  [[nodiscard]] std::optional<double> value(std::string_view name) const override;
  [[nodiscard]] std::vector<pid_t> processes() const override;

  // Adds a process that does not descend from the root, and with it its descendants.
  void include(pid_t pid);

 private:
  [[nodiscard]] bool root_is_running() const;
  [[nodiscard]] bool is_excluded(pid_t pid) const;
  [[nodiscard]] bool is_ours(const Process& process) const;
  void read_members();
  void note_departure(const Process& member);
  void search();
  bool consider(pid_t pid);
  void adopt(pid_t pid);
  void add_up_totals(Nanos now);
  void add_up_memory(Nanos now, bool is_exact);

  int proc_root_;
  pid_t root_;
  const pid_t own_pid_ = getpid();
  bool lists_children_;
  std::optional<Process> launcher_;
  // Parents come before their children.
  std::vector<Process> members_;
  // The pids of the members, of the launcher and of the excluded processes.
  std::unordered_set<pid_t> known_;
  std::vector<pid_t> excluded_;
  NewPids new_pids_;
  SharedPages shared_pages_;
  Survey survey_;
  UnseenShared unseen_shared_;
  Nanos searched_at_ = 0;
  // Whether some pid since the last search could not be seen at once, so that its children may have been
  // passed over.
  bool may_lack_members_ = false;
  // What the members that have gone had used when they were last read.
  Usage departed_;
  // The same for those that were reaped outside the tree, together with all that they had reaped.
  Usage reaped_outside_;
  IoBytes io_outside_;
  // How many members have gone whose parents ignore them. Each may have used CPU time since it was last read.
  std::int64_t unwaited_ = 0;
  std::int64_t major_faults_ = 0;
  std::optional<IoBytes> io_;
};

}  // namespace jobgauge::proc
