#include "addon/target.hpp"

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "addon/probes.hpp"
#include "core/cgroup/cgroup_reader.hpp"
#include "core/proc/tree_reader.hpp"
#include "core/sampling/borrowed_cpu.hpp"
#include "core/sampling/overhead.hpp"
#include "core/sampling/suspension.hpp"
#include "core/sampling/with_programs.hpp"
#include "core/sampling/without_neighbours.hpp"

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

proc::TreeSpec tree_spec_of(const Napi::Value& value) {
  const auto tree = value.As<Napi::Object>();
  return {tree.Get("procDir").As<Napi::String>(), tree.Get("rootPid").As<Napi::Number>(),
          tree.Get("rootIsLauncher").ToBoolean(), integers(tree.Get("excludedPids"))};
}

std::unique_ptr<TargetReader> open_tree(const Napi::Value& tree) {
  return std::make_unique<proc::TreeReader>(tree_spec_of(tree));
}

ProgramsSpec programs_spec_of(const Napi::Object& target, const Sampler& sampler) {
  ProgramsSpec spec;
  if (part(target, "lifetime")) spec.target_count = sampler.watch_count();
  if (const auto tree = part(target, "tree")) spec.proc_root = text_or_empty(tree->Get("procDir"));
  if (const auto launcher = part(target, "launcher")) {
    spec.launcher = launcher->Get("pid").As<Napi::Number>();
    spec.excluded = {launcher->Get("witnessPid").As<Napi::Number>()};
  }
  if (const auto freezers = part(target, "freezers"))
    spec.freezers = {text_or_empty(freezers->Get("v1Dir")), text_or_empty(freezers->Get("v2Dir"))};
  const auto overhead = part(target, "overhead");
  if (overhead && text_or_empty(overhead->Get("of")) == "process") {
    for (const pid_t pid : integers(overhead->Get("helperPids"))) {
      if (pid != spec.launcher) spec.excluded.push_back(pid);
    }
    spec.excluded.push_back(getpid());
  }
  return spec;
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

Past past_of(const Napi::Object& lifetime) {
  const auto count = [&](const char* key) { return lifetime.Get(key).As<Napi::Number>().Int64Value(); };
  Past past{nanos(lifetime.Get("ageSeconds")),
            count("oomKills"),
            {count("peakNeededBytes"), count("peakChargedBytes")}};
  if (const auto peaks = part(lifetime, "channelPeaks")) {
    for (const auto& [name, value] : *peaks)
      past.channel_peaks[text_or_empty(name)] = Napi::Value(value).As<Napi::Number>();
  }
  return past;
}

std::optional<BudgetSpec> budget_of(const Napi::Value& value) {
  if (!value.IsObject()) return std::nullopt;
  const auto budget = value.As<Napi::Object>();
  const Napi::Value exempt = budget.Get("exemptClock");
  return BudgetSpec{budget.Get("share").As<Napi::Number>(), budget.Get("coversProcess").ToBoolean(),
                    exempt.IsNumber() ? std::optional(exempt.As<Napi::Number>().Int32Value()) : std::nullopt};
}

Target open_target(const Napi::Object& target, Nanos interval, const Napi::Value& probes, Sampler& sampler) {
  const auto cgroup = part(target, "cgroup");
  const auto tree = part(target, "tree");
  Target opened{cgroup ? open_cgroup(*cgroup) : open_tree(target.Get("tree"))};
  if (const auto spec = part(target, "overhead")) {
    Overhead overhead = text_or_empty(spec->Get("of")) == "process"
                            ? Overhead::of_process(integers(spec->Get("helperPids")))
                            : Overhead::of_thread(sampler.cpu_clock());
    if (cgroup) overhead.include_helpers();
    opened.reader = std::make_unique<WithoutOverhead>(std::move(opened.reader), std::move(overhead));
  }
  if (const auto command = part(target, "command")) {
    opened.reader =
        std::make_unique<WithoutNeighbours>(std::move(opened.reader), tree_spec_of(command->Get("tree")),
                                            proc::TaskSigns{text_or_empty(command->Get("ourTasksHave")),
                                                            text_or_empty(command->Get("allTasksHave"))});
  }
  if (cgroup && tree)
    opened.reader = std::make_unique<BorrowedCpu>(std::move(opened.reader), open_tree(*tree));
  if (target.Get("isSuspendedWithUs").ToBoolean())
    opened.reader = std::make_unique<NotingSuspension>(std::move(opened.reader), interval);
  opened.reader = std::make_unique<WithPrograms>(std::move(opened.reader), programs_spec_of(target, sampler));
  opened.probes = open_probes(probes, *opened.reader);
  return opened;
}

}  // namespace jobgauge::addon
