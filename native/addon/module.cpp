// The addon's exports: `Addon` of src/base/addon/types.ts. All are called on the JavaScript thread.
#include <napi.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include <vector>

#include "addon/convert.hpp"
#include "addon/guard_wrap.hpp"
#include "addon/history.hpp"
#include "addon/own_process.hpp"
#include "addon/sampler_wrap.hpp"
#include "core/os/error.hpp"

namespace jobgauge::addon {
namespace {

Napi::Value try_lock(const Napi::CallbackInfo& info) {
  return rethrowing_to_js(info.Env(), [&] {
    const bool locked = flock(info[0].As<Napi::Number>(), LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno != EWOULDBLOCK) throw_errno("cannot lock");
    return Napi::Boolean::New(info.Env(), locked);
  });
}

void exit_now(const Napi::CallbackInfo& info) { _exit(info[0].As<Napi::Number>()); }

Napi::Value is_terminal(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), isatty(info[0].As<Napi::Number>()) == 1);
}

Napi::Value user_name(const Napi::CallbackInfo& info) {
  std::vector<char> buffer(65536);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(info[0].As<Napi::Number>(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? Napi::String::New(info.Env(), found->pw_name) : info.Env().Null();
}

Napi::Value user_id(const Napi::CallbackInfo& info) {
  std::vector<char> buffer(65536);
  passwd entry{};
  passwd* found = nullptr;
  getpwnam_r(info[0].As<Napi::String>().Utf8Value().c_str(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? Napi::Number::New(info.Env(), found->pw_uid) : info.Env().Null();
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exports["Sampler"] = SamplerWrap::define(env);
  exports["Guard"] = GuardWrap::define(env);
  exports["thaw"] = Napi::Function::New<thaw_marked>(env);
  exports["tryLock"] = Napi::Function::New<try_lock>(env);
  exports["outliveJob"] = Napi::Function::New(env, [](const Napi::CallbackInfo&) { outlive_job(); });
  exports["shedFilePages"] = Napi::Function::New(env, [](const Napi::CallbackInfo&) { shed_file_pages(); });
  exports["exitNow"] = Napi::Function::New<exit_now>(env);
  exports["isTerminal"] = Napi::Function::New<is_terminal>(env);
  exports["appendRecording"] = Napi::Function::New<append_recording>(env);
  exports["fileJob"] = Napi::Function::New<file_job>(env);
  exports["writeShared"] = Napi::Function::New<write_shared>(env);
  exports["userId"] = Napi::Function::New<user_id>(env);
  exports["userName"] = Napi::Function::New<user_name>(env);
  return exports;
}

}  // namespace
}  // namespace jobgauge::addon

using jobgauge::addon::initialize;
NODE_API_MODULE(jobgauge, initialize)
