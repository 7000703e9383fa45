// Converts between the core's structs and the objects that src/base/addon/batch-types.ts describes.
// JavaScript has checked the arguments already. All of this runs on its thread.
#pragma once

#include <napi.h>

#include <exception>
#include <system_error>

#include "core/sampling/adaptive_watch.hpp"

namespace jobgauge::addon {

Napi::Object to_js(Napi::Env env, const Batch& batch);
Napi::Object to_js(Napi::Env env, const Gauges& gauges);
Napi::Object to_js(Napi::Env env, const WatchStatus& status);

// Makes an Error with an `errno`.
inline Napi::Error to_js(Napi::Env env, const std::system_error& cause) {
  Napi::Error error = Napi::Error::New(env, cause.what());
  error.Set("errno", Napi::Number::New(env, -cause.code().value()));
  return error;
}

// Returns what any thread can call to have `function` called soon. It never blocks.
inline auto caller_of(napi_threadsafe_function function) {
  return [function] { napi_call_threadsafe_function(function, nullptr, napi_tsfn_nonblocking); };
}

// Runs `action`, and turns what it may throw into JavaScript's.
template <typename Action>
auto rethrowing_to_js(Napi::Env env, Action action) {
  try {
    return action();
  } catch (const std::system_error& cause) {
    throw to_js(env, cause);
  } catch (const Napi::Error&) {
    throw;
  } catch (const std::exception& cause) {
    throw Napi::Error::New(env, cause.what());
  }
}

}  // namespace jobgauge::addon
