// Converts the arguments that src/base/addon/target-types.ts describes to the core's structs.
#pragma once

#include <napi.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/cgroup/version.hpp"
#include "core/sampling/sampler.hpp"

namespace jobgauge::addon {

std::vector<int> integers(const Napi::Value& value);
cgroup::Version version_of(const Napi::Value& value);
std::string text_or_empty(const Napi::Value& value);
Nanos nanos(const Napi::Value& seconds);
Past past_of(const Napi::Object& lifetime);
std::optional<BudgetSpec> budget_of(const Napi::Value& value);

// Opens what a `NativeTarget` of src/base/addon/target-types.ts describes, but for its energy and its GPUs.
// Throws std::system_error.
Target open_target(const Napi::Object& target, Nanos interval, const Napi::Value& probes, Sampler& sampler);

}  // namespace jobgauge::addon
