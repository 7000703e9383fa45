#include "addon/sampler_wrap.hpp"

#include <utility>

#include "addon/convert.hpp"
#include "addon/energy.hpp"
#include "addon/gpu.hpp"
#include "addon/target.hpp"

namespace jobgauge::addon {

Napi::Function SamplerWrap::define(Napi::Env env) {
  return DefineClass(env, "Sampler",
                     {
                         InstanceMethod<&SamplerWrap::start>("start"),
                         InstanceMethod<&SamplerWrap::listen>("listen"),
                         InstanceMethod<&SamplerWrap::mark>("mark"),
                         InstanceMethod<&SamplerWrap::due>("due"),
                         InstanceMethod<&SamplerWrap::take>("take"),
                         InstanceMethod<&SamplerWrap::gauges>("gauges"),
                         InstanceMethod<&SamplerWrap::reweigh>("reweigh"),
                         InstanceMethod<&SamplerWrap::give_gpus>("giveGpus"),
                         InstanceMethod<&SamplerWrap::pin>("pin"),
                         InstanceMethod<&SamplerWrap::stretch>("stretch"),
                         InstanceMethod<&SamplerWrap::finish>("finish"),
                         InstanceMethod<&SamplerWrap::status>("status"),
                         InstanceMethod<&SamplerWrap::remove>("remove"),
                         InstanceMethod<&SamplerWrap::close>("close"),
                     });
}

SamplerWrap::SamplerWrap(const Napi::CallbackInfo& info) : ObjectWrap(info) {
  threads_->sampler =
      rethrowing_to_js(info.Env(), [&] { return std::make_unique<Sampler>(budget_of(info[1])); });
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
  gpus.reset();
  entries.clear();
  sampler.reset();
  meter.reset();
  return running;
}

Napi::Value SamplerWrap::start(const Napi::CallbackInfo& info) {
  Sampler& sampler = running(info);
  const auto target = info[0].As<Napi::Object>();
  const auto gpus = target.Get("gpus").As<Napi::Object>();
  Entry started = rethrowing_to_js(info.Env(), [&]() -> Entry {
    Target opened = open_target(target, nanos(info[1]), info[2], sampler);
    if (const auto account = target.Get("energy").As<Napi::Object>(); account.IsObject()) {
      auto& meter = threads_->meter;
      if (!meter)
        meter = std::make_shared<energy::Meter>(counters_of(account.Get("meter").As<Napi::Object>()));
      opened.energy = open_account(account, meter);
    }
    if (gpus.IsObject()) {
      auto& monitor = threads_->gpus;
      if (!monitor) monitor = std::make_unique<gpu::Monitor>(gpu::MonitorSpec{texts(gpus.Get("reader"))});
      opened.gpus = open_gpu_account(gpus);
    }
    const auto lifetime = target.Get("lifetime").As<Napi::Object>();
    if (target.Get("mayRest").ToBoolean())
      return {sampler.start_resting(std::move(opened), nanos(info[1]), caller_of(on_event_))};
    if (!lifetime.IsObject()) return {sampler.start(std::move(opened), nanos(info[1]), caller_of(on_event_))};
    const auto watch = sampler.start_adaptive(std::move(opened), caller_of(on_event_), past_of(lifetime),
                                              nanos(lifetime.Get("recentWindowSeconds")));
    return {watch, watch};
  });
  if (gpus.IsObject()) {
    threads_->gpus->add([weak = std::weak_ptr(started.watch)](const gpu::Round& round) {
      const auto watch = weak.lock();
      return watch && watch->take_round(round);
    });
  }
  started.is_patient = target.Get("isPatient").ToBoolean();
  threads_->entries[++last_id_] = std::move(started);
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

Napi::Value SamplerWrap::due(const Napi::CallbackInfo& info) {
  const auto urgency_of = [now = monotonic_now()](const Entry& each) {
    return each.adaptive || each.is_patient ? each.watch->urgency(now) : Urgency::kAtOnce;
  };
  Napi::Array ids = Napi::Array::New(info.Env());
  for (const auto id :
       turns_.choose(threads_->entries, urgency_of, info[0].As<Napi::Number>(), info[1].As<Napi::Number>()))
    ids[ids.Length()] = id;
  return ids;
}

Napi::Value SamplerWrap::gauges(const Napi::CallbackInfo& info) {
  return to_js(info.Env(), adaptive(info).gauges(info[1].ToBoolean()));
}

void SamplerWrap::reweigh(const Napi::CallbackInfo& info) {
  adaptive(info).reweigh(info[1].As<Napi::Number>());
}

void SamplerWrap::give_gpus(const Napi::CallbackInfo& info) { entry(info).watch->give_gpus(texts(info[1])); }

void SamplerWrap::pin(const Napi::CallbackInfo& info) {
  rethrowing_to_js(info.Env(), [&] { running(info).pin(integers(info[0])); });
}

Napi::Value SamplerWrap::stretch(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), running(info).stretch());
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

Sampler& SamplerWrap::running(const Napi::CallbackInfo& info) {
  if (!threads_->sampler) throw Napi::Error::New(info.Env(), "the sampler is closed");
  return *threads_->sampler;
}

SamplerWrap::Entry& SamplerWrap::entry(const Napi::CallbackInfo& info) {
  const auto found = threads_->entries.find(info[0].As<Napi::Number>());
  if (found == threads_->entries.end()) throw Napi::Error::New(info.Env(), "there is no such watch");
  return found->second;
}

AdaptiveWatch& SamplerWrap::adaptive(const Napi::CallbackInfo& info) {
  const auto& watch = entry(info).adaptive;
  if (!watch) throw Napi::Error::New(info.Env(), "this watch has a fixed rate");
  return *watch;
}

}  // namespace jobgauge::addon
