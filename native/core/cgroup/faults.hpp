// memory.stat, on v1     memory.stat, on v2     /proc/vmstat
// total_pgfault 9127     pgfault 9127           thp_fault_alloc 4211
// total_pgpgin 20410     thp_fault_alloc 32     nr_dirtied 88012
//                                               pgpgin 1203344
#pragma once

#include <optional>
#include <string_view>

#include "core/cgroup/group.hpp"
#include "core/cgroup/version.hpp"
#include "core/os/control_file.hpp"
#include "core/os/pages.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::cgroup {

// Counts the page faults of a cgroup and all beneath it. Its files are opened for each reading, which is
// rare.
class FaultCounters {
 public:
  // `root` must outlive this object.
  FaultCounters(const Group& root, Version version, int proc_root)
      : root_(root), version_(version), proc_root_(proc_root) {}

  std::optional<Faults> read() {
    const auto faults = read_in(root_);
    if (!faults || version_ != Version::kV1) return faults;
    // The host's count is costly, and is no news without a fault.
    const bool has_faulted = faults->all != latest_.all;
    const auto on_host = has_faulted ? CounterFile(proc_root_, "vmstat").read(huge_in) : std::nullopt;
    latest_ = {faults->all, 0, on_host.value_or(latest_.huge_on_host), faults->charges};
    return latest_;
  }

  // The first count is of pages, and the second of kibibytes.
  [[nodiscard]] std::optional<Work> read_work() const {
    return CounterFile(proc_root_, "vmstat").read([](std::string_view text) -> std::optional<Work> {
      const auto dirtied = find_field(text, "nr_dirtied");
      const auto read = find_field(text, "pgpgin");
      if (!dirtied || !read) return std::nullopt;
      return Work{*dirtied * page_size() + *read * kKiB};
    });
  }

 private:
  // A parent's memory.stat can be two seconds behind its children's, but only it has those that were removed.
  [[nodiscard]] std::optional<Faults> read_in(const Group& group) const {
    const auto own = CounterFile(group.folder(), "memory.stat").read([this](std::string_view text) {
      const auto all = find_field(text, version_ == Version::kV1 ? "total_pgfault" : "pgfault");
      const std::int64_t charges = find_field(text, "total_pgpgin").value_or(0);
      return all ? std::optional(Faults{*all, huge_in(text).value_or(0), 0, charges}) : std::nullopt;
    });
    Faults beneath;
    for (const auto& child : group.children) {
      const Faults part = read_in(*child).value_or(Faults{});
      beneath = {beneath.all + part.all, beneath.huge + part.huge, 0, beneath.charges + part.charges};
    }
    return own && beneath.all > own->all ? beneath : own;
  }

  static std::optional<std::int64_t> huge_in(std::string_view text) {
    return find_field(text, "thp_fault_alloc");
  }

  const Group& root_;
  Version version_;
  int proc_root_;
  Faults latest_{-1, 0};
};

}  // namespace jobgauge::cgroup
