#include "addon/gpu.hpp"

#include <utility>

#include "addon/target.hpp"
#include "core/os/clock.hpp"

namespace jobgauge::addon {
namespace {

template <typename T>
std::optional<T> unless_null(const Napi::Value& value) {
  return value.IsNumber() ? std::optional(static_cast<T>(value.As<Napi::Number>().DoubleValue()))
                          : std::nullopt;
}

gpu::Use use_of(const Napi::Object& use) {
  return {text_or_empty(use.Get("uuid")),
          text_or_empty(use.Get("name")),
          unless_null<Bytes>(use.Get("totalMemoryBytes")),
          std::nullopt,
          unless_null<Bytes>(use.Get("peakMemoryBytes")),
          nanos(use.Get("busySeconds")),
          nanos(use.Get("untoldSeconds")),
          use.Get("usedRounds").As<Napi::Number>(),
          use.Get("sharedRounds").As<Napi::Number>(),
          unless_null<double>(use.Get("joules"))};
}

Napi::Object use_to_js(Napi::Env env, const gpu::Use& use) {
  const auto told = [&](auto value) {
    return value ? Napi::Number::New(env, static_cast<double>(*value)) : env.Null();
  };
  Napi::Object object = Napi::Object::New(env);
  object["uuid"] = use.uuid;
  object["name"] = use.name;
  object["totalMemoryBytes"] = told(use.total_memory);
  object["memoryBytes"] = told(use.memory);
  object["peakMemoryBytes"] = told(use.peak_memory);
  object["busySeconds"] = to_seconds(use.busy);
  object["untoldSeconds"] = to_seconds(use.untold);
  object["usedRounds"] = static_cast<double>(use.used_rounds);
  object["sharedRounds"] = static_cast<double>(use.shared_rounds);
  object["joules"] = told(use.joules);
  return object;
}

}  // namespace

std::vector<std::string> texts(const Napi::Value& value) {
  const auto array = value.As<Napi::Array>();
  std::vector<std::string> result(array.Length());
  for (std::uint32_t index = 0; index < result.size(); ++index)
    result[index] = text_or_empty(array.Get(index));
  return result;
}

std::unique_ptr<gpu::Account> open_gpu_account(const Napi::Object& account) {
  gpu::AccountSpec spec{account.Get("countsJoules").ToBoolean()};
  const std::string billing = text_or_empty(account.Get("billing"));
  if (billing != "none") spec.billing = billing == "own" ? gpu::Billing::kOwn : gpu::Billing::kNode;
  if (const auto earlier = account.Get("earlier").As<Napi::Object>(); earlier.IsObject()) {
    spec.earlier.seen = nanos(earlier.Get("seenSeconds"));
    const auto each = earlier.Get("each").As<Napi::Array>();
    for (std::uint32_t index = 0; index < each.Length(); ++index)
      spec.earlier.each.push_back(use_of(each.Get(index).As<Napi::Object>()));
  }
  if (const auto usage = account.Get("earlierEnergy").As<Napi::Object>(); usage.IsObject()) {
    spec.earlier_energy = {usage.Get("joules").As<Napi::Number>(), usage.Get("nodeJoules").As<Napi::Number>(),
                           nanos(usage.Get("missedSeconds"))};
  }
  auto opened = std::make_unique<gpu::Account>(std::move(spec), monotonic_now());
  opened->give(texts(account.Get("given")));
  return opened;
}

void add_gpus(const Napi::Object& holder, const std::optional<gpu::Uses>& uses) {
  if (!uses) return;
  Napi::Array each = Napi::Array::New(holder.Env());
  for (const gpu::Use& use : uses->each) each[each.Length()] = use_to_js(holder.Env(), use);
  Napi::Object object = Napi::Object::New(holder.Env());
  object["seenSeconds"] = to_seconds(uses->seen);
  object["each"] = each;
  holder.Set("gpus", object);
}

}  // namespace jobgauge::addon
