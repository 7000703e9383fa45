// The writes of an agent's history. On a node whose cores are all busy, each trip to a thread of Node's pool
// waits twice for a CPU, so each function here is one trip in place of a dozen. They block, throw
// std::system_error, and can be called again after any failure.
//
// Every file stays the agent's. A job's owner gets to read one through an ACL or, where the file system has
// none, gets a copy of it: NAME.own.EXTENSION.
#pragma once

#include <sys/types.h>

#include <string>

#include "core/units.hpp"

namespace jobgauge::history {

// Bytes to add to the recording of a running job.
struct Appending {
  std::string recording;
  // The path that the recording has had until now, which is usually the same.
  std::string earlier_name;
  // The offset is given, so that a write that failed half way can simply be made again. Only at 0 is the file
  // made: at any other offset, ENOENT says that what was written before has been removed.
  Bytes offset = 0;
  std::string bytes;
  // The user who may read the recording from now on, or 0. They get no copy of it yet.
  uid_t reader = 0;
};

// A finished job's summary and recording, to be put in the folder of its day.
struct Filing {
  std::string recording;
  // The path of both files in that folder, without the extension.
  std::string destination;
  std::string summary;
  // Whether to wait until the summary is on the disk.
  bool syncs = false;
  // The user who may read both files, or 0.
  uid_t owner = 0;
  // The job's row, which is added to the host's index and to the owner's.
  std::string row;
  std::string index;
  std::string owner_index;
};

void append(const Appending& appending);

// Replaces a file in one step, and lets `owner` read it unless that is 0.
void write_shared(const std::string& path, const std::string& bytes, uid_t owner, bool syncs);

// Writes the summary and the rows, and then moves the recording, so that a restart can finish from any point.
void file_job(const Filing& filing);

}  // namespace jobgauge::history
