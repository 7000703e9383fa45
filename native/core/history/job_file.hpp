// The writes of an agent's history. On a node whose cores are all busy, each trip to a thread of Node's pool
// waits twice for a CPU, so each of these is one trip in place of a dozen. They block, throw
// std::system_error, and can be made again after any failure.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/units.hpp"

namespace jobgauge::history {

struct Appending {
  std::string recording;
  // A known offset, so that a write that failed half way is simply made again.
  Bytes offset = 0;
  std::string bytes;
  // Who is to be able to read it from now on, or 0. While the agent may read it back, nobody else may own it.
  uid_t reader = 0;
};

struct Filing {
  std::string recording;
  std::string day_folder;
  // Of both files in that folder.
  std::string stem;
  std::string summary;
  // Whether to wait until the summary is on the disk.
  bool syncs = false;
  // Who gets both files, or 0.
  uid_t owner = 0;
};

void append(const Appending& appending);

// Writes the summary and then moves the recording to it, so that a restart can finish from any point.
void file_job(const Filing& filing);

}  // namespace jobgauge::history
