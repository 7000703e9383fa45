#include "core/sampling/channels.hpp"

#include <algorithm>
#include <utility>

namespace jobgauge {

Channels::Channels(std::vector<std::unique_ptr<Probe>> probes) : probes_(std::move(probes)) {
  for (const auto& probe : probes_) {
    for (const Channel& channel : probe->channels()) states_.push_back({channel});
  }
}

void Channels::count_from_origin(const std::map<std::string, double>& earlier_peaks) {
  for (State& state : states_) {
    state.origin = 0;
    const auto earlier = earlier_peaks.find(state.channel.name);
    if (earlier != earlier_peaks.end()) state.in_whole = earlier->second;
  }
}

void Channels::read() {
  auto state = states_.begin();
  for (const auto& probe : probes_) {
    readings_.assign(probe->channels().size(), std::nullopt);
    probe->read(readings_);
    for (const auto& reading : readings_) {
      if (reading) state->add(*reading);
      ++state;
    }
  }
}

void Channels::State::add(double reading) {
  if (!origin) origin = reading;
  if (channel.fold == Fold::kLatest) {
    latest = in_segment = in_whole = reading;
    return;
  }
  // A tree misses a child while it is being reaped, so a counter's readings can fall.
  latest = channel.fold == Fold::kPeak ? reading : std::max(reading - *origin, latest.value_or(0));
  in_segment = std::max(in_segment, latest);
  in_whole = std::max(in_whole, latest);
}

void Channels::open_segment() {
  for (State& state : states_) state.in_segment = state.latest;
}

ChannelValues Channels::values(std::optional<double> State::*which) const {
  ChannelValues known;
  for (const State& state : states_) {
    if (const auto& value = state.*which) known.push_back({state.channel.name, *value});
  }
  return known;
}

}  // namespace jobgauge
