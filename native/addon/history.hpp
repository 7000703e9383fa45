// The writes of an agent's history, as src/base/addon/types.ts describes them. Each is called on the
// JavaScript thread, runs on a thread of the pool, and returns a promise.
#pragma once

#include <napi.h>

namespace jobgauge::addon {

Napi::Value append_recording(const Napi::CallbackInfo& info);
Napi::Value file_job(const Napi::CallbackInfo& info);
Napi::Value write_shared(const Napi::CallbackInfo& info);

}  // namespace jobgauge::addon
