#include "addon/target.hpp"

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/cgroup/cgroup_reader.hpp"
#include "core/proc/tree_reader.hpp"
#include "core/sampling/borrowed_cpu.hpp"
#include "core/sampling/overhead.hpp"

namespace jobgauge::addon {
namespace {

std::optional<Napi::Object> part(const Napi::Object& object, const char* key) {
  const Napi::Value value = object.Get(key);
  if (!value.IsObject()) return std::nullopt;
  return value.As<Napi::Object>();
}

std::unique_ptr<TargetReader> open_cgroup(const Napi::Object& cgroup) {
  return std::make_unique<cgroup::CgroupReader>(cgroup::CgroupSpec{
      version_of(cgroup.Get("version")),
      cgroup.Get("memoryDir").As<Napi::String>(),
      text_or_empty(cgroup.Get("cpuDir")),
      cgroup.Get("owned").ToBoolean(),
  });
}

std::unique_ptr<TargetReader> open_tree(const Napi::Object& tree, pid_t meter_pid) {
  std::vector<int> excluded = integers(tree.Get("excludedPids"));
  if (meter_pid != 0) excluded.push_back(meter_pid);
  return std::make_unique<proc::TreeReader>(proc::TreeSpec{
      tree.Get("procDir").As<Napi::String>(),
      tree.Get("rootPid").As<Napi::Number>(),
      tree.Get("rootIsLauncher").ToBoolean(),
      std::move(excluded),
  });
}

}  // namespace

std::vector<int> integers(const Napi::Value& value) {
  const auto array = value.As<Napi::Array>();
  std::vector<int> result(array.Length());
  for (std::uint32_t index = 0; index < result.size(); ++index)
    result[index] = array.Get(index).As<Napi::Number>();
  return result;
}

cgroup::Version version_of(const Napi::Value& value) {
  return value.As<Napi::Number>().Int32Value() == 1 ? cgroup::Version::kV1 : cgroup::Version::kV2;
}

std::string text_or_empty(const Napi::Value& value) {
  return value.IsString() ? value.As<Napi::String>().Utf8Value() : "";
}

Nanos nanos(const Napi::Value& seconds) {
  return std::llround(seconds.As<Napi::Number>().DoubleValue() * kSecond);
}

std::optional<Lifetime> lifetime_of(const Napi::Object& target) {
  const auto lifetime = part(target, "lifetime");
  if (!lifetime) return std::nullopt;
  const auto count = [&](const char* key) { return lifetime->Get(key).As<Napi::Number>().Int64Value(); };
  return Lifetime{nanos(lifetime->Get("ageSeconds")),
                  nanos(lifetime->Get("recentWindowSeconds")),
                  count("oomKills"),
                  {count("peakNeededBytes"), count("peakChargedBytes")}};
}

std::optional<BudgetSpec> budget_of(const Napi::Value& value) {
  if (!value.IsObject()) return std::nullopt;
  const auto budget = value.As<Napi::Object>();
  const Napi::Value exempt = budget.Get("exemptClock");
  return BudgetSpec{budget.Get("share").As<Napi::Number>(), budget.Get("coversProcess").ToBoolean(),
                    exempt.IsNumber() ? std::optional(exempt.As<Napi::Number>().Int32Value()) : std::nullopt};
}

std::unique_ptr<TargetReader> open_target(const Napi::Object& target, Sampler& sampler, pid_t meter_pid) {
  const auto cgroup = part(target, "cgroup");
  const auto tree = part(target, "tree");
  std::unique_ptr<TargetReader> source =
      cgroup ? open_cgroup(*cgroup) : open_tree(target.Get("tree").As<Napi::Object>(), meter_pid);

  if (const auto overhead = part(target, "overhead")) {
    const bool whole_process = overhead->Get("of").As<Napi::String>().Utf8Value() == "process";
    source = std::make_unique<WithoutOverhead>(
        std::move(source), whole_process
                               ? Overhead::of_process(integers(overhead->Get("helperPids")), meter_pid)
                               : Overhead::of_thread(sampler.cpu_clock()));
  }
  if (cgroup && tree) source = std::make_unique<BorrowedCpu>(std::move(source), open_tree(*tree, meter_pid));
  return source;
}

}  // namespace jobgauge::addon
