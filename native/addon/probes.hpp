// Opens the `NativeProbe`s of src/base/addon/target-types.ts.
#pragma once

#include <napi.h>

#include <memory>
#include <vector>

#include "core/probe.hpp"
#include "core/target_reader.hpp"

namespace jobgauge::addon {

std::vector<std::unique_ptr<Probe>> open_probes(const Napi::Value& probes, const TargetReader& reader);

}  // namespace jobgauge::addon
