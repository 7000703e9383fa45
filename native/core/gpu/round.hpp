// One reading of all a node's GPUs, and the lines in which gpu-reader prints it. A "-" is a figure that the
// driver does not tell.
//
//   gpu GPU-5fd4a8e2 0 3 0 85520809984 970 631950 NVIDIA H100 80GB HBM3
//   process 4242 2147483648 -
//   round 8100250000000 8100500000000 250000000
//
// A failure is a line such as "problem Driver Not Loaded".
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.hpp"

namespace jobgauge::gpu {

// Shares of time are in thousandths.
constexpr std::int64_t kAlways = 1000;

// gpu-reader exits with this status if there is no point in starting it again.
constexpr int kNothingToRead = 3;

struct Process {
  // A process that cannot be seen from this namespace is 0.
  pid_t pid = 0;
  std::optional<Bytes> memory;
  std::optional<std::int64_t> busy;
};

enum class State {
  kWhole,
  kPart,  // A MIG instance. Its power is that part of its GPU's which its memory is.
  kLost,  // Its processes could not be listed.
};

struct Device {
  std::string uuid;
  // The number by which a scheduler knows it. A display's GPU beside those for computing has none.
  std::optional<std::int64_t> index;
  // The N of /dev/nvidiaN, which some sites number them by.
  std::optional<std::int64_t> minor;
  State state = State::kWhole;
  std::optional<Bytes> total_memory;
  std::optional<std::int64_t> busy;
  std::optional<std::int64_t> milliwatts;
  std::string name;
  std::vector<Process> processes;
};

struct Round {
  std::vector<Device> devices;
  // Power and shares of time are those between these two instants.
  Nanos from = 0;
  Nanos to = 0;
  // The longest time until the next round.
  Nanos pause = 0;
};

std::string format_round(const Round& round);

// Puts rounds together from output that comes in any pieces. It ignores lines that it does not know.
class RoundParser {
 public:
  // Returns the rounds that `output` completes.
  std::vector<Round> take(std::string_view output);

 private:
  // Returns whether the line ends the round.
  bool take_line(std::string_view line);

  std::string line_;
  Round round_;
};

}  // namespace jobgauge::gpu
