// The writes of an agent's history. On a node whose cores are all busy, each trip to a thread of Node's pool
// waits twice for a CPU, so each function here is one trip in place of a dozen. They block, throw
// std::system_error, and can be called again after any failure.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/units.hpp"

namespace jobgauge::history {

// Bytes to add to the recording of a running job.
struct Appending {
  std::string recording;
  // The offset is given, so that a write that failed half way can simply be made again.
  Bytes offset = 0;
  std::string bytes;
  // The user who may read the recording from now on, or 0. They do not get to own it yet, because the agent
  // may read it back and must be able to trust it.
  uid_t reader = 0;
};

// A finished job's summary and recording, to be put in the folder of its day.
struct Filing {
  std::string recording;
  std::string day_folder;
  // The name of both files in that folder, without the extension.
  std::string stem;
  std::string summary;
  // Whether to wait until the summary is on the disk.
  bool syncs = false;
  // The user who gets both files, or 0.
  uid_t owner = 0;
};

void append(const Appending& appending);

// Writes the summary and then moves the recording beside it, so that a restart can finish from any point.
void file_job(const Filing& filing);

}  // namespace jobgauge::history
