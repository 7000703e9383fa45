#pragma once

#include <cstdint>

#include "core/units.hpp"

namespace jobgauge {

// Counts that tell whose a spike was, and a tmpfs file from one on a disk. Their origin is arbitrary.
struct Work {
  // All that the whole host has read into the file cache from disks, or has written to it. tmpfs files are no
  // part of that.
  Bytes host_disk_traffic = 0;
  // The same for the target's processes, as far as they were seen, and all that they have written anywhere.
  Bytes disk_traffic = 0;
  Bytes written_in_calls = 0;
  // Their CPU time and their minor faults.
  Nanos cpu = 0;
  std::int64_t faults = 0;
  // How many of them have gone with their last moments in none of those counts.
  std::int64_t untold = 0;
  // This rises while a command's neighbours run.
  std::int64_t of_neighbours = 0;
  // Whether there are processes that could write a file and leave no sign of where it was.
  bool has_outsiders = false;

  Work operator-(const Work& before) const {
    return {host_disk_traffic - before.host_disk_traffic,
            disk_traffic - before.disk_traffic,
            written_in_calls - before.written_in_calls,
            cpu - before.cpu,
            faults - before.faults,
            untold - before.untold,
            of_neighbours - before.of_neighbours,
            has_outsiders};
  }
};

}  // namespace jobgauge
