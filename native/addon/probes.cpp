#include "addon/probes.hpp"

#include <string>
#include <utility>

#include "addon/target.hpp"
#include "core/cgroup/field_probe.hpp"
#include "core/own_counters.hpp"
#include "core/reader_probe.hpp"

namespace jobgauge::addon {
namespace {

template <typename Convert>
auto map_objects(const Napi::Value& value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(Napi::Object()))> converted;
  for (std::uint32_t index = 0; index < array.Length(); ++index)
    converted.push_back(convert(array.Get(index).As<Napi::Object>()));
  return converted;
}

Channel channel_of(const Napi::Object& channel) {
  const std::string name = text_or_empty(channel.Get("name"));
  const std::string fold = text_or_empty(channel.Get("fold"));
  if (fold == "latest") return {name, Fold::kLatest};
  return {name, fold == "peak" ? Fold::kPeak : Fold::kCounter};
}

cgroup::Field field_of(const Napi::Object& channel) {
  return {text_or_empty(channel.Get("line")), text_or_empty(channel.Get("key")),
          channel.Get("scale").As<Napi::Number>()};
}

std::string value_name_of(const Napi::Object& channel) { return text_or_empty(channel.Get("value")); }

}  // namespace

std::vector<std::unique_ptr<Probe>> open_probes(const Napi::Value& probes, const TargetReader& reader) {
  return map_objects(probes, [&](const Napi::Object& probe) -> std::unique_ptr<Probe> {
    const Napi::Value channels = probe.Get("channels");
    if (probe.Get("path").IsUndefined()) {
      return std::make_unique<ReaderProbe>(map_objects(channels, channel_of), reader,
                                           map_objects(channels, value_name_of));
    }
    auto of_cgroup = std::make_unique<cgroup::FieldProbe>(
        map_objects(channels, channel_of), text_or_empty(probe.Get("path")), map_objects(channels, field_of));
    return std::make_unique<OwnCounters>(std::move(of_cgroup), reader, map_objects(channels, value_name_of));
  });
}

}  // namespace jobgauge::addon
