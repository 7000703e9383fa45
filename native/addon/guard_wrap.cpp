#include "addon/guard_wrap.hpp"

#include <array>
#include <utility>

#include "addon/convert.hpp"
#include "addon/target.hpp"
#include "core/os/error.hpp"

namespace jobgauge::addon {
namespace {

using guard::GuardedCgroup;
using guard::Pool;

guard::Guard::Id id_of(const Napi::CallbackInfo& info) { return info[0].As<Napi::Number>(); }

guard::Freezer freezer_of(const Napi::Value& value) {
  const auto freezer = value.As<Napi::Object>();
  return {version_of(freezer.Get("version")), freezer.Get("dir").As<Napi::String>(),
          freezer.Get("stepsOnly").ToBoolean(), freezer.Get("marker").As<Napi::String>()};
}

}  // namespace

Napi::Function GuardWrap::define(Napi::Env env) {
  return DefineClass(env, "Guard",
                     {
                         InstanceMethod<&GuardWrap::add>("add"),
                         InstanceMethod<&GuardWrap::set_terms>("setTerms"),
                         InstanceMethod<&GuardWrap::set_freezer>("setFreezer"),
                         InstanceMethod<&GuardWrap::thaw>("thaw"),
                         InstanceMethod<&GuardWrap::stop_freezing>("stopFreezing"),
                         InstanceMethod<&GuardWrap::status>("status"),
                         InstanceMethod<&GuardWrap::news>("news"),
                         InstanceMethod<&GuardWrap::remove>("remove"),
                         InstanceMethod<&GuardWrap::set_pool_size>("setPoolSize"),
                         InstanceMethod<&GuardWrap::lent_bytes>("lentBytes"),
                         InstanceMethod<&GuardWrap::cpu_clock>("cpuClock"),
                         InstanceMethod<&GuardWrap::close>("close"),
                     });
}

GuardWrap::GuardWrap(const Napi::CallbackInfo& info) : ObjectWrap(info) {
  on_news_ = Napi::ThreadSafeFunction::New(info.Env(), info[0].As<Napi::Function>(), "jobgauge", 1, 1,
                                           [guard = guard_](Napi::Env) { guard->reset(); });
  on_news_.Unref(info.Env());
  *guard_ = rethrowing_to_js(
      info.Env(), [&] { return std::make_unique<guard::Guard>(info[1].ToBoolean(), caller_of(on_news_)); });
}

GuardWrap::~GuardWrap() { stop(); }

void GuardWrap::stop() {
  if (!*guard_) return;
  guard_->reset();
  on_news_.Release();
}

Napi::Value GuardWrap::add(const Napi::CallbackInfo& info) {
  auto cgroup = rethrowing_to_js(info.Env(), [&] {
    return std::make_unique<GuardedCgroup>(info[0].As<Napi::String>(), version_of(info[1]), monotonic_now());
  });
  return Napi::Number::New(info.Env(), running(info).add(std::move(cgroup)));
}

void GuardWrap::set_terms(const Napi::CallbackInfo& info) {
  const auto bytes = [&](const char* key) {
    return info[1].As<Napi::Object>().Get(key).As<Napi::Number>().Int64Value();
  };
  const guard::Terms terms{bytes("requestedBytes"), bytes("ceilingBytes"), bytes("marginBytes"),
                           bytes("incrementBytes")};
  const bool may_have_loan = info[2].ToBoolean();
  running(info).with_cgroup(
      id_of(info), [&](GuardedCgroup& cgroup, Pool& pool) { cgroup.set_terms(terms, may_have_loan, pool); });
}

void GuardWrap::set_freezer(const Napi::CallbackInfo& info) {
  const guard::Freezer freezer = freezer_of(info[1]);
  running(info).with_cgroup(id_of(info), [&](GuardedCgroup& cgroup, Pool&) { cgroup.set_freezer(freezer); });
}

void GuardWrap::thaw(const Napi::CallbackInfo& info) {
  running(info).with_cgroup(id_of(info), [](GuardedCgroup& cgroup, Pool& pool) { cgroup.thaw(pool); });
}

void GuardWrap::stop_freezing(const Napi::CallbackInfo& info) {
  running(info).with_cgroup(id_of(info), [](GuardedCgroup& cgroup, Pool& pool) {
    cgroup.thaw(pool);
    if (!cgroup.status().is_frozen) cgroup.set_freezer(std::nullopt);
  });
}

Napi::Value GuardWrap::status(const Napi::CallbackInfo& info) {
  constexpr std::array<const char*, 3> kShortages{"none", "pool-empty", "at-ceiling"};
  const guard::GuardedStatus status = running(info).status(id_of(info));
  const Napi::Object object = Napi::Object::New(info.Env());
  object.Set("neededBytes", status.needed);
  object.Set("limitBytes", status.limit);
  if (status.limit == kUnlimited) object.Set("limitBytes", info.Env().Null());
  object.Set("lentBytes", status.lent);
  object.Set("peakLentBytes", status.peak_lent);
  object.Set("resets", status.resets);
  object.Set("hasTerms", status.has_terms);
  object.Set("isFrozen", status.is_frozen);
  object.Set("shortage", kShortages.at(static_cast<size_t>(status.shortage)));
  object.Set("errno", status.error);
  return object;
}

Napi::Value GuardWrap::news(const Napi::CallbackInfo& info) {
  Napi::Array ids = Napi::Array::New(info.Env());
  for (const guard::Guard::Id id : running(info).news()) ids[ids.Length()] = id;
  return ids;
}

void GuardWrap::remove(const Napi::CallbackInfo& info) { running(info).remove(id_of(info)); }

void GuardWrap::set_pool_size(const Napi::CallbackInfo& info) {
  running(info).set_pool_size(info[0].As<Napi::Number>());
}

Napi::Value GuardWrap::lent_bytes(const Napi::CallbackInfo& info) {
  return Napi::Value::From(info.Env(), running(info).pool().lent);
}

Napi::Value GuardWrap::cpu_clock(const Napi::CallbackInfo& info) {
  return Napi::Value::From(info.Env(), running(info).cpu_clock());
}

void GuardWrap::close(const Napi::CallbackInfo& /*info*/) { stop(); }

guard::Guard& GuardWrap::running(const Napi::CallbackInfo& info) {
  if (!*guard_) throw Napi::Error::New(info.Env(), "the guard is closed");
  return **guard_;
}

void thaw_marked(const Napi::CallbackInfo& info) {
  rethrowing_to_js(info.Env(), [&] {
    if (const int error = guard::thaw(freezer_of(info[0]))) throw_errno("cannot thaw", error);
  });
}

}  // namespace jobgauge::addon
