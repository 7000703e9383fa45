#pragma once

#include <sys/types.h>

#include "tools/launcher/channel.hpp"
#include "tools/launcher/fork.hpp"
#include "tools/launcher/inheritance.hpp"

namespace jobgauge::launcher {

// The user's command: a fork that is held before its exec, so that it can be put in its cgroup first.
class Command {
 public:
  // `words` end with the command. `not_for_command` is a descriptor of ours that the fork must let go of.
  Command(char** words, const Inheritance& inheritance, int not_for_command);

  [[nodiscard]] pid_t pid() const { return fork_.pid(); }

  // The gate is the channel to the held fork. The fork takes the messages that prepare it, and then `start`.
  // It answers `joined` and `failed`. Closing the channel makes it exit without running anything.
  Channel& gate() { return gate_; }

 private:
  Fork fork_;
  Channel gate_;
};

// Becomes the command, which is the last `word_count` of `words`. Returns, with errno set, if it cannot.
void exec_command(char** words, int word_count);

// The exit status for a command that could not be run because of this errno.
inline int status_for(int error) { return error == ENOENT ? kNotFound : kCannotRun; }

}  // namespace jobgauge::launcher
