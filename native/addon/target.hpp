#pragma once

#include <napi.h>

#include <memory>

#include "core/sampling/sampler.hpp"

namespace jobgauge::addon {

// Opens what a `NativeTarget` of src/native/types.ts describes. Throws std::system_error.
std::unique_ptr<Source> open_target(const Napi::Object& target, Sampler& sampler);

}  // namespace jobgauge::addon
