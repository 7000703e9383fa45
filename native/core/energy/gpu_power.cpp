#include "core/energy/gpu_power.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace jobgauge::energy {
namespace {

constexpr size_t kLongestLine = 256;
constexpr std::int64_t kMostDeviceWatts = 100'000;

// This parses by hand, because strtod follows the locale and old libraries have no from_chars for a double.
std::optional<double> parse_watts(std::string_view text) {
  const auto whole = parse_number(take_until(text, '.'));
  if (!whole || *whole > kMostDeviceWatts) return std::nullopt;
  auto watts = static_cast<double>(*whole);
  double place = 1;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') break;
    watts += (place /= 10) * (digit - '0');
  }
  return watts;
}

}  // namespace

void GpuPower::take(std::string_view output, Nanos now) {
  for (const char byte : output) {
    if (byte != '\n') {
      if (line_.size() <= kLongestLine) line_ += byte;
      continue;
    }
    if (line_.size() <= kLongestLine) take_line(line_, now);
    line_.clear();
  }
}

void GpuPower::take_line(std::string_view line, Nanos now) {
  const auto index = parse_number(take_until(line, ','));
  if (!index || static_cast<size_t>(*index) >= kMaxGpus || line.empty()) return;
  gpus_.resize(std::max(gpus_.size(), static_cast<size_t>(*index) + 1));
  const auto watts = parse_watts(line);
  gpus_[*index] = Gpu{watts, now};
  has_reported_ |= watts.has_value();
}

GpuPower::Draw GpuPower::between(Nanos from, Nanos to) const {
  Draw draw{0, has_reported_ ? 0 : to - from};
  for (const auto& gpu : gpus_) {
    if (!gpu) continue;
    const Nanos known_until = gpu->watts ? std::clamp(gpu->heard_at + kStaleAfter, from, to) : from;
    draw.joules += gpu->watts.value_or(0) * to_seconds(known_until - from);
    draw.missed = std::max(draw.missed, to - known_until);
  }
  return draw;
}

}  // namespace jobgauge::energy
