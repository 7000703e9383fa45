// The packets between the launcher and its signal witness.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>

namespace jobgauge::witness {

struct Request {
  enum Kind : std::int32_t {
    kReport,    // Answer with the signals received since the last report.
    kStopping,  // The launcher is about to stop. Continue it once `command` runs again.
    kAwake,     // The launcher runs again.
  };

  Kind kind = kReport;
  pid_t command = 0;
};

struct Signal {
  std::uint32_t number;
  // The pid of the sender. It is 0 for the kernel, and so for the terminal.
  std::uint32_t sender;
};

struct Answer {
  std::uint32_t count = 0;
  std::array<Signal, 64> signals{};
};

}  // namespace jobgauge::witness
