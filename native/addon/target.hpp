// From the arguments that src/base/addon/types.ts describes to the core's structs.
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
std::optional<Lifetime> lifetime_of(const Napi::Object& target);
std::optional<BudgetSpec> budget_of(const Napi::Value& value);

// Opens what a `NativeTarget` of src/base/addon/types.ts describes. Throws std::system_error.
// `meter_pid` is the energy meter's helper, or 0.
std::unique_ptr<TargetReader> open_target(const Napi::Object& target, Sampler& sampler, pid_t meter_pid);

}  // namespace jobgauge::addon
