#include "core/gpu/round.hpp"

#include <utility>

#include "core/text.hpp"

namespace jobgauge::gpu {
namespace {

std::string spelt(std::optional<std::int64_t> number) {
  return number ? " " + std::to_string(*number) : " -";
}

}  // namespace

std::string format_round(const Round& round) {
  std::string text;
  for (const Device& device : round.devices) {
    text += "gpu " + device.uuid + spelt(device.index) + spelt(device.minor) +
            spelt(static_cast<int>(device.state)) + spelt(device.total_memory) + spelt(device.busy) +
            spelt(device.milliwatts) + " " + device.name + "\n";
    for (const Process& process : device.processes)
      text += "process" + spelt(process.pid) + spelt(process.memory) + spelt(process.busy) + "\n";
  }
  return text + "round" + spelt(round.from) + spelt(round.to) + spelt(round.pause) + "\n";
}

std::vector<Round> RoundParser::take(std::string_view output) {
  constexpr size_t kLongestLine = 512;
  std::vector<Round> rounds;
  for (const char byte : output) {
    if (byte != '\n') {
      if (line_.size() < kLongestLine) line_ += byte;
    } else if (take_line(std::exchange(line_, {}))) {
      rounds.push_back(std::exchange(round_, {}));
    }
  }
  return rounds;
}

bool RoundParser::take_line(std::string_view line) {
  const std::string_view kind = take_until(line, ' ');
  const auto number = [&] { return parse_number(take_until(line, ' ')); };
  // The parts of a braced list are worked out in order.
  if (kind == "gpu") {
    round_.devices.push_back({std::string(take_until(line, ' ')), number(), number(),
                              static_cast<State>(number().value_or(0)), number(), number(), number(),
                              std::string(line)});
  } else if (kind == "process" && !round_.devices.empty()) {
    round_.devices.back().processes.push_back({static_cast<pid_t>(number().value_or(0)), number(), number()});
  } else if (kind == "round") {
    round_.from = number().value_or(0);
    round_.to = number().value_or(0);
    round_.pause = number().value_or(0);
  }
  return kind == "round";
}

}  // namespace jobgauge::gpu
