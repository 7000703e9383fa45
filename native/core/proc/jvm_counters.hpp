// /tmp/hsperfdata_USER/PID, in which a JVM keeps the counters that jstat shows. Numbers have the host's byte
// order.
//
//   the header   0: ca fe c0 c0      24: where the first entry is
//   an entry     0: its length       4: where its name is       16: where its value is, both from its start
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace jobgauge::proc {

struct JvmCounters {
  // The first 1,024 bytes of the options from all sources, parted by spaces. The last is the one that counts.
  std::string options;
  // The young generation, which is filled before each collection, and what is used of the old one.
  Bytes heap_in_use = 0;
};

// Gives nothing for a JVM that is still starting.
std::optional<JvmCounters> parse_jvm_counters(std::string_view bytes);

// Gives no bytes unless `path` is a file of the process's owner, who can have put a link to anything in its
// place. This can wait for a file server, so it is for a background thread.
std::string read_jvm_counters(int proc_root, pid_t pid, const std::string& path);

}  // namespace jobgauge::proc
