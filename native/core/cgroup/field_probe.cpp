#include "core/cgroup/field_probe.hpp"

#include <utility>

#include "core/text.hpp"

namespace jobgauge::cgroup {
namespace {

// `words` is like "rbytes=1 wbytes=2".
std::optional<std::int64_t> find_keyed(std::string_view words, std::string_view key) {
  while (!words.empty()) {
    std::string_view word = take_until(words, ' ');
    if (take_until(word, '=') == key) return parse_number(word);
  }
  return std::nullopt;
}

std::optional<double> parse_unscaled(std::string_view text, const Field& field, BlockDevices& devices) {
  if (field.key.empty()) return field.line.empty() ? parse_number(text) : find_field(text, field.line);
  std::vector<BlockDevices::Count> counts;
  for_each_field(text, ' ', [&](std::string_view first, std::string_view rest) {
    if (!field.line.empty() && first != field.line) return;
    if (const auto count = find_keyed(rest, field.key))
      counts.push_back({first, static_cast<double>(*count)});
  });
  if (field.line.empty()) return devices.sum_once(counts);
  return counts.empty() ? std::nullopt : std::optional(counts.front().value);
}

}  // namespace

std::optional<double> parse_field(std::string_view text, const Field& field, BlockDevices& devices) {
  const auto value = parse_unscaled(text, field, devices);
  return value ? std::optional(*value * field.scale) : std::nullopt;
}

FieldProbe::FieldProbe(std::vector<Channel> channels, std::string path, std::vector<Field> fields,
                       BlockDevices devices)
    : Probe(std::move(channels)),
      path_(std::move(path)),
      fields_(std::move(fields)),
      devices_(std::move(devices)) {}

void FieldProbe::read(Values& values) {
  // A scheduler may enable a controller, or on v1 make its folder, after it has made the memory cgroup.
  // Failing to open a file costs more than reading one, so the tries soon become rare.
  if (!file_ && (++tries_ < 32 || tries_ % 32 == 0)) file_ = ControlFile(AT_FDCWD, path_);
  (void)file_.read([&](std::string_view text) {
    for (size_t index = 0; index < fields_.size(); ++index)
      values[index] = parse_field(text, fields_[index], devices_);
    return std::optional(true);
  });
}

}  // namespace jobgauge::cgroup
