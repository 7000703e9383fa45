// Opens the `NativeProbe`s of src/base/addon/types.ts.
#pragma once

#include <napi.h>

#include <memory>
#include <vector>

#include "core/probe.hpp"
#include "core/proc/tree_reader.hpp"

namespace jobgauge::addon {

// `tree` is the target's reader if the target is a process tree, and otherwise null.
std::vector<std::unique_ptr<Probe>> open_probes(const Napi::Value& probes, const proc::TreeReader* tree);

}  // namespace jobgauge::addon
