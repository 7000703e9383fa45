#include "addon/sampler_wrap.hpp"

#include <cmath>
#include <utility>

#include "addon/convert.hpp"
#include "addon/target.hpp"

namespace jobgauge::addon {

Napi::Function SamplerWrap::define(Napi::Env env) {
  return DefineClass(env, "Sampler",
                     {
                         InstanceMethod<&SamplerWrap::start>("start"),
                         InstanceMethod<&SamplerWrap::listen>("listen"),
                         InstanceMethod<&SamplerWrap::mark>("mark"),
                         InstanceMethod<&SamplerWrap::take>("take"),
                         InstanceMethod<&SamplerWrap::finish>("finish"),
                         InstanceMethod<&SamplerWrap::status>("status"),
                         InstanceMethod<&SamplerWrap::remove>("remove"),
                         InstanceMethod<&SamplerWrap::close>("close"),
                     });
}

SamplerWrap::SamplerWrap(const Napi::CallbackInfo& info) : ObjectWrap(info) {
  threads_->sampler = rethrowing_to_js(info.Env(), [] { return std::make_unique<Sampler>(); });
  // A queue of one: an event only asks for batches to be taken, so a second adds nothing.
  on_event_ = Napi::ThreadSafeFunction::New(info.Env(), info[0].As<Napi::Function>(), "jobgauge", 1, 1,
                                            [threads = threads_](Napi::Env) { threads->stop(); });
  on_event_.Unref(info.Env());
}

SamplerWrap::~SamplerWrap() {
  if (threads_->stop()) on_event_.Release();
}

bool SamplerWrap::Threads::stop() {
  const bool running = sampler != nullptr;
  entries.clear();
  sampler.reset();
  return running;
}

Napi::Value SamplerWrap::start(const Napi::CallbackInfo& info) {
  if (!threads_->sampler) throw Napi::Error::New(info.Env(), "the sampler is closed");
  Sampler& sampler = *threads_->sampler;
  const Nanos interval = std::llround(info[1].As<Napi::Number>().DoubleValue() * kSecond);
  // Called on the sampling thread, on a mark server's, or on this one.
  const auto notify = [function = static_cast<napi_threadsafe_function>(on_event_)] {
    napi_call_threadsafe_function(function, nullptr, napi_tsfn_nonblocking);
  };
  auto watch = rethrowing_to_js(info.Env(), [&] {
    return sampler.start(open_target(info[0].As<Napi::Object>(), sampler), interval, notify);
  });
  threads_->entries[++last_id_].watch = std::move(watch);
  return Napi::Number::New(info.Env(), last_id_);
}

void SamplerWrap::listen(const Napi::CallbackInfo& info) {
  Entry& found = entry(info);
  found.marks = rethrowing_to_js(info.Env(), [&] {
    return std::make_unique<MarkServer>(info[1].As<Napi::String>(), found.watch, info[2].As<Napi::Number>());
  });
}

Napi::Value SamplerWrap::mark(const Napi::CallbackInfo& info) {
  const MarkKind kind = kind_of(info[1].As<Napi::String>().Utf8Value()).value_or(MarkKind::kNext);
  const MarkResult result = entry(info).watch->mark({kind, info[2].As<Napi::String>()});
  return Napi::Boolean::New(info.Env(), result == MarkResult::kTaken);
}

Napi::Value SamplerWrap::take(const Napi::CallbackInfo& info) {
  return to_js(info.Env(), entry(info).watch->take_batch());
}

void SamplerWrap::finish(const Napi::CallbackInfo& info) { entry(info).watch->finish(); }

Napi::Value SamplerWrap::status(const Napi::CallbackInfo& info) {
  return to_js(info.Env(), entry(info).watch->status());
}

void SamplerWrap::remove(const Napi::CallbackInfo& info) {
  entry(info).watch->finish();
  threads_->entries.erase(info[0].As<Napi::Number>());
}

void SamplerWrap::close(const Napi::CallbackInfo& /*info*/) {
  if (threads_->stop()) on_event_.Release();
}

SamplerWrap::Entry& SamplerWrap::entry(const Napi::CallbackInfo& info) {
  const auto found = threads_->entries.find(info[0].As<Napi::Number>());
  if (found == threads_->entries.end()) throw Napi::Error::New(info.Env(), "there is no such watch");
  return found->second;
}

}  // namespace jobgauge::addon
