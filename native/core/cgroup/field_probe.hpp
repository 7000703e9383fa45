// The four shapes of a cgroup's file, and the `Field` that picks a number out of each.
//
//   pids.current      41                                  no line and no key
//   memory.stat       pgmajfault 7                        line "pgmajfault"
//   memory.pressure   some avg10=0.00 total=1834          line "some" and key "total"
//   io.stat           7:0 rbytes=2097152 wbytes=4194304   key "rbytes", which is summed over the devices
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/cgroup/block_devices.hpp"
#include "core/os/control_file.hpp"
#include "core/probe.hpp"

namespace jobgauge::cgroup {

struct Field {
  // The first word of the line.
  std::string line;
  // The word before the "=".
  std::string key;
  // The number in the file is multiplied by this.
  double scale = 1;
};

// Returns nothing if the text lacks the field. A file that lists no device is a cgroup that has done no I/O.
std::optional<double> parse_field(std::string_view text, const Field& field, BlockDevices& devices);

// Reads some fields of one file. It is told which by the descriptions in src/core/figures/.
class FieldProbe final : public Probe {
 public:
  // There is a field for each channel. The file need not exist yet, or ever.
  FieldProbe(std::vector<Channel> channels, std::string path, std::vector<Field> fields,
             BlockDevices devices = {});

  void read(Values& values) override;

 private:
  std::string path_;
  std::vector<Field> fields_;
  BlockDevices devices_;
  ControlFile file_;
  std::uint64_t tries_ = 0;
};

}  // namespace jobgauge::cgroup
