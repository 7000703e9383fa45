// Converts the GPU types of src/base/addon/gpu-types.ts to the core's structs, and back.
#pragma once

#include <napi.h>

#include <memory>
#include <string>
#include <vector>

#include "core/gpu/account.hpp"

namespace jobgauge::addon {

std::vector<std::string> texts(const Napi::Value& value);
std::unique_ptr<gpu::Account> open_gpu_account(const Napi::Object& account);
// Sets `gpus` of a segment or of gauges, if the target has an account.
void add_gpus(const Napi::Object& holder, const std::optional<gpu::Uses>& uses);

}  // namespace jobgauge::addon
