#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/probe.hpp"
#include "core/splice.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// Passes on the counters that another probe reads from a cgroup's file. Where the target's reader has a value
// for one too, from the processes, that stands in: if the file is missing, or once a command has had
// neighbours. It also adds the I/O of network file systems, which io.stat lacks.
class OwnCounters final : public Probe {
 public:
  // There is the name of a value for each channel, which may be empty. `reader` must outlive the probe.
  OwnCounters(std::unique_ptr<Probe> of_cgroup, const TargetReader& reader, std::vector<std::string> names)
      : Probe(of_cgroup->channels()),
        of_cgroup_(std::move(of_cgroup)),
        reader_(reader),
        names_(std::move(names)),
        splices_(names_.size()) {}

  void read(Values& values) override {
    of_cgroup_->read(values);
    const bool has_had_neighbours = reader_.value("hasHadNeighbours") > 0;
    for (size_t index = 0; index < names_.size(); ++index) {
      std::optional<double>& value = values[index];
      const auto own = reader_.value(names_[index]);
      Splice<double>& splice = splices_[index];
      const bool is_io = names_[index] == "readBytes" || names_[index] == "writeBytes";
      // The origin must be taken before the first process comes, as all that it has done is in `own`.
      if (own && (!value || has_had_neighbours))
        value = splice.follow_command(*own);
      else if (value)
        value = std::max(splice.follow_job(*value), is_io && own ? splice.origin() + *own : 0);
    }
  }

 private:
  std::unique_ptr<Probe> of_cgroup_;
  const TargetReader& reader_;
  std::vector<std::string> names_;
  std::vector<Splice<double>> splices_;
};

}  // namespace jobgauge
