// Between the core's structs and the objects that src/native/types.ts describes.
// JavaScript has checked the arguments already. All of this runs on its thread.
#pragma once

#include <napi.h>

#include <system_error>

#include "core/sampling/watch.hpp"

namespace jobgauge::addon {

Napi::Object to_js(Napi::Env env, const Batch& batch);
Napi::Object to_js(Napi::Env env, const Gauges& gauges);
Napi::Object to_js(Napi::Env env, const WatchStatus& status);

// What any thread can call to have `function` called soon. It never blocks.
inline auto caller_of(napi_threadsafe_function function) {
  return [function] { napi_call_threadsafe_function(function, nullptr, napi_tsfn_nonblocking); };
}

// Runs `action`, and turns the system error that it may throw into an Error with an `errno`.
template <typename Action>
auto rethrowing_to_js(Napi::Env env, Action action) {
  try {
    return action();
  } catch (const std::system_error& cause) {
    const Napi::Error error = Napi::Error::New(env, cause.what());
    error.Set("errno", Napi::Number::New(env, -cause.code().value()));
    throw Napi::Error(error);
  }
}

}  // namespace jobgauge::addon
