#pragma once

#include <sys/types.h>

#include "tools/launcher/channel.hpp"
#include "tools/launcher/inheritance.hpp"

namespace jobgauge::launcher {

// The user's command: a fork that is held before its exec, so that it can be put in its cgroup first.
class Command {
 public:
  // `words` end with the command. `not_for_command` is a descriptor of ours that the fork must let go of.
  Command(char** words, const Inheritance& inheritance, int not_for_command);

  [[nodiscard]] pid_t pid() const { return pid_; }

  // The gate is the channel to the held fork. The fork takes the messages that prepare it, and then `start`.
  // It answers `joined` and `failed`. Closing the channel makes it exit without running anything.
  Channel& gate() { return gate_; }

 private:
  pid_t pid_;
  Channel gate_;
};

}  // namespace jobgauge::launcher
