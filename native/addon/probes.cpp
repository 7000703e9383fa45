#include "addon/probes.hpp"

#include <string>
#include <utility>

#include "addon/target.hpp"
#include "core/cgroup/field_probe.hpp"
#include "core/proc/tree_probe.hpp"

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
  const bool is_peak = text_or_empty(channel.Get("fold")) == "peak";
  return {text_or_empty(channel.Get("name")), is_peak ? Fold::kPeak : Fold::kCounter};
}

cgroup::Field field_of(const Napi::Object& channel) {
  return {text_or_empty(channel.Get("line")), text_or_empty(channel.Get("key")),
          channel.Get("scale").As<Napi::Number>()};
}

std::string counter_of(const Napi::Object& channel) { return text_or_empty(channel.Get("counter")); }

}  // namespace

std::vector<std::unique_ptr<Probe>> open_probes(const Napi::Value& probes, const proc::TreeReader* tree) {
  return map_objects(probes, [tree](const Napi::Object& probe) -> std::unique_ptr<Probe> {
    const Napi::Value channels = probe.Get("channels");
    if (tree != nullptr) {
      return std::make_unique<proc::TreeProbe>(map_objects(channels, channel_of), *tree,
                                               map_objects(channels, counter_of));
    }
    return std::make_unique<cgroup::FieldProbe>(
        map_objects(channels, channel_of), text_or_empty(probe.Get("path")), map_objects(channels, field_of));
  });
}

}  // namespace jobgauge::addon
