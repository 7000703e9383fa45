#include "addon/sampler_wrap.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "addon/convert.hpp"
#include "addon/energy.hpp"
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
  entries.clear();
  sampler.reset();
  meter.reset();
  return running;
}

Napi::Value SamplerWrap::start(const Napi::CallbackInfo& info) {
  Sampler& sampler = running(info);
  const auto target = info[0].As<Napi::Object>();
  auto watch = rethrowing_to_js(info.Env(), [&] {
    const auto account = target.Get("energy").As<Napi::Object>();
    auto& meter = threads_->meter;
    if (account.IsObject() && !meter)
      meter = std::make_shared<energy::Meter>(meter_spec_of(account.Get("meter").As<Napi::Object>()));
    auto started = sampler.start(open_target(target, sampler, meter ? meter->helper_pid() : 0),
                                 nanos(info[1]), caller_of(on_event_), lifetime_of(target));
    if (account.IsObject()) started->count_energy(open_account(account, meter));
    return started;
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

// Each call starts after the last new peak that had a place, so that no watch waits for ever.
Napi::Value SamplerWrap::due(const Napi::CallbackInfo& info) {
  std::array<std::int64_t, 4> places{0, info[1].As<Napi::Number>(), info[0].As<Napi::Number>(), INT64_MAX};
  Napi::Array ids = Napi::Array::New(info.Env());
  auto& entries = threads_->entries;
  const Nanos now = monotonic_now();
  auto next = entries.upper_bound(last_due_);
  for (size_t count = 0; count < entries.size(); ++count, ++next) {
    if (next == entries.end()) next = entries.begin();
    const News news = next->second.watch->news(now);
    if (places.at(static_cast<size_t>(news))-- <= 0) continue;
    ids[ids.Length()] = next->first;
    if (news == News::kPeak) last_due_ = next->first;
  }
  return ids;
}

Napi::Value SamplerWrap::gauges(const Napi::CallbackInfo& info) {
  return to_js(info.Env(), entry(info).watch->gauges(info[1].ToBoolean()));
}

void SamplerWrap::reweigh(const Napi::CallbackInfo& info) {
  entry(info).watch->reweigh(info[1].As<Napi::Number>());
}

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

}  // namespace jobgauge::addon
