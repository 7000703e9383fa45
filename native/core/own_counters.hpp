#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/probe.hpp"
#include "core/splice.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// Passes on the counters that another probe reads from a cgroup's file. Once the target's reader has a value
// for one, as it does for a command with neighbours, the counter goes on with that.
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
    for (size_t index = 0; index < names_.size(); ++index) {
      std::optional<double>& value = values[index];
      if (!value || names_[index].empty()) continue;
      const auto own = reader_.value(names_[index]);
      value = own ? splices_[index].follow_command(*own) : splices_[index].follow_job(*value);
    }
  }

 private:
  std::unique_ptr<Probe> of_cgroup_;
  const TargetReader& reader_;
  std::vector<std::string> names_;
  std::vector<Splice<double>> splices_;
};

}  // namespace jobgauge
