#include "addon/energy.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "addon/target.hpp"

namespace jobgauge::addon {
namespace {

using energy::kKindNames;

template <typename Visit>
void for_each_of_a_kind(const Napi::Value& value, Visit visit) {
  const auto array = value.As<Napi::Array>();
  for (std::uint32_t index = 0; index < array.Length(); ++index) {
    const auto object = array.Get(index).As<Napi::Object>();
    const std::string name = object.Get("kind").As<Napi::String>();
    const size_t kind = std::find(kKindNames.begin(), kKindNames.end(), name) - kKindNames.begin();
    if (kind < kKindNames.size()) visit(kind, object);
  }
}

}  // namespace

std::vector<energy::CounterSpec> counters_of(const Napi::Object& meter) {
  std::vector<energy::CounterSpec> counters;
  for_each_of_a_kind(meter.Get("counters"), [&](size_t kind, const Napi::Object& counter) {
    counters.push_back({static_cast<energy::Kind>(kind), counter.Get("path").As<Napi::String>(),
                        counter.Get("joulesPerCount").As<Napi::Number>(),
                        counter.Get("wrapsAt").As<Napi::Number>(), text_or_empty(counter.Get("epochPath"))});
  });
  return counters;
}

std::unique_ptr<energy::Account> open_account(const Napi::Object& account,
                                              std::shared_ptr<energy::Meter> meter) {
  energy::Usages earlier;
  for_each_of_a_kind(account.Get("earlier"), [&](size_t kind, const Napi::Object& usage) {
    earlier.at(kind) = {usage.Get("joules").As<Napi::Number>(), usage.Get("nodeJoules").As<Napi::Number>(),
                        nanos(usage.Get("missedSeconds"))};
  });
  const Napi::Value weight = account.Get("weight");
  return std::make_unique<energy::Account>(
      std::move(meter),
      weight.IsNumber() ? std::optional(weight.As<Napi::Number>().Int64Value()) : std::nullopt, earlier);
}

void add_energy(const Napi::Object& totals, const energy::Usages& usages) {
  Napi::Array array;
  for (size_t kind = 0; kind < usages.size(); ++kind) {
    const auto& usage = usages[kind];
    if (!usage) continue;
    const Napi::Object object = Napi::Object::New(totals.Env());
    object.Set("kind", kKindNames[kind]);
    object.Set("joules", usage->joules);
    object.Set("nodeJoules", usage->node_joules);
    object.Set("missedSeconds", to_seconds(usage->missed));
    if (array.IsEmpty()) totals.Set("energy", array = Napi::Array::New(totals.Env()));
    array.Set(array.Length(), object);
  }
}

}  // namespace jobgauge::addon
