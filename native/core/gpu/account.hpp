#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/energy/usage.hpp"
#include "core/gpu/round.hpp"
#include "core/gpu/use.hpp"

namespace jobgauge::gpu {

// Which GPUs' energy is added to the target's.
enum class Billing { kNone, kNode, kOwn };

struct AccountSpec {
  // Whether each GPU's `joules` are wanted.
  bool counts_joules = false;
  Billing billing = Billing::kNone;
  // What an earlier watch of the target saw. Its peaks are those of the whole.
  Uses earlier;
  energy::Usage earlier_energy;
};

// One target's part in the rounds. A GPU is the target's if its scheduler gave it, or once one of its
// processes has used it. It reads no clock and takes no lock.
class Account {
 public:
  using ListProcesses = std::function<std::vector<pid_t>()>;

  // A round that is later than this leaves a gap.
  static constexpr Nanos kStaleAfter = 5 * kSecond;

  Account(AccountSpec spec, Nanos now);

  // Each id is a UUID, or the scheduler's number for a GPU of this node.
  void give(std::vector<std::string> ids);
  // `list` gives the target's processes, and is called only if the round has some that may be new.
  void take(const Round& round, const ListProcesses& list);
  void open_segment();

  // Between rounds, each GPU is taken to draw what it last did.
  [[nodiscard]] Uses of_segment(Nanos now) const { return uses(now, false); }
  [[nodiscard]] Uses of_whole(Nanos now) const { return uses(now, true); }
  [[nodiscard]] std::optional<energy::Usage> energy(Nanos now) const;

 private:
  struct Held {
    Use use;
    std::optional<Bytes> whole_peak;
    bool is_given = false;
    // Whether it is among those given only if the scheduler numbers them as the driver does.
    bool is_in_doubt = false;
    double watts = 0;
  };

  struct Sighting {
    bool is_ours = false;
    std::int64_t rounds = 0;
  };

  void sort_processes(const Round& round, const ListProcesses& list);
  [[nodiscard]] bool is_among_given(std::optional<std::int64_t> number) const;
  void take_given(const Round& round);
  Held* find(const std::string& uuid);
  Held& hold(const Device& device);
  // Returns the target's share of the device's power.
  double take_device(const Device& device, Nanos span);
  [[nodiscard]] Nanos held_for(Nanos now) const;
  [[nodiscard]] energy::Usage energy_until(Nanos now) const;
  [[nodiscard]] Uses uses(Nanos now, bool is_whole) const;

  const bool counts_joules_;
  const Billing billing_;
  std::vector<std::string> given_ids_;
  bool has_found_given_ = true;
  std::map<pid_t, Sighting> sightings_;
  std::vector<Held> held_;
  Nanos seen_;
  // The rounds so far reach this far, and the latest is good until then.
  Nanos counted_to_;
  Nanos good_until_ = 0;

  energy::Usage energy_;
  double own_watts_ = 0;
  double node_watts_ = 0;
  // Whether every GPU gave its power in the latest round, and whether any ever has.
  bool has_all_power_ = false;
  bool has_had_power_ = false;
  bool has_heard_ = false;
};

}  // namespace jobgauge::gpu
