#include "addon/convert.hpp"

#include <algorithm>
#include <string>

#include "addon/energy.hpp"
#include "addon/gpu.hpp"

namespace jobgauge::addon {
namespace {

Napi::Value number(Napi::Env env, std::int64_t value) {
  return Napi::Number::New(env, static_cast<double>(value));
}
Napi::Value seconds(Napi::Env env, Nanos time) { return Napi::Number::New(env, to_seconds(time)); }
Napi::Value limit(Napi::Env env, Bytes bytes) {
  return bytes == kUnlimited ? env.Null() : number(env, bytes);
}

template <typename T, typename Convert>
Napi::Value or_null(Napi::Env env, const std::optional<T>& value, Convert convert) {
  return value ? Napi::Value(convert(env, *value)) : env.Null();
}

Napi::Object cpu_to_js(Napi::Env env, const CpuTime& cpu) {
  Napi::Object object = Napi::Object::New(env);
  object["totalSeconds"] = seconds(env, cpu.total);
  object["userSeconds"] = seconds(env, cpu.user);
  object["systemSeconds"] = seconds(env, cpu.system);
  return object;
}

Napi::Object channels_to_js(Napi::Env env, const ChannelValues& channels) {
  Napi::Object object = Napi::Object::New(env);
  for (const auto& [name, value] : channels)
    object.Set(Napi::String::New(env, name.data(), name.size()), value);
  return object;
}

Napi::Object totals_to_js(Napi::Env env, const Totals& totals, const energy::Usages& energy) {
  Napi::Object object = Napi::Object::New(env);
  object["cpu"] = or_null(env, totals.cpu, cpu_to_js);
  object["oomKills"] = or_null(env, totals.oom_kills, number);
  add_energy(object, energy);
  return object;
}

Napi::Object mark_to_js(Napi::Env env, const Mark& mark) {
  Napi::Object object = Napi::Object::New(env);
  object["kind"] = std::string(verb_of(mark.kind));
  object["name"] = mark.name;
  return object;
}

Napi::Object segment_to_js(Napi::Env env, const Segment& segment) {
  Napi::Object object = Napi::Object::New(env);
  object["endSeconds"] = seconds(env, segment.end);
  object["peakNeededBytes"] = number(env, segment.peak_needed);
  object["peakChargedBytes"] = or_null(env, segment.peak_charged, number);
  object["chargedAtMostBytes"] = or_null(env, segment.charged_at_most, number);
  object["startNeededBytes"] = number(env, segment.start_needed);
  object["overheadBytes"] = number(env, segment.peak_overhead);
  object["limitBytes"] = limit(env, segment.limit);
  object["oomLimitBytes"] = limit(env, segment.oom_limit);
  object["totals"] = totals_to_js(env, segment.totals, segment.energy);
  object["channels"] = channels_to_js(env, segment.channels);
  add_gpus(object, segment.gpus);
  object["endedBy"] = or_null(env, segment.ended_by, mark_to_js);
  return object;
}

Napi::Array processes_to_js(Napi::Env env, const std::vector<ProcessSize>& processes) {
  Napi::Array array = Napi::Array::New(env);
  for (const ProcessSize& process : processes) {
    Napi::Object object = Napi::Object::New(env);
    object["pid"] = number(env, process.pid);
    object["name"] = process.name;
    object["residentBytes"] = number(env, process.resident);
    array[array.Length()] = object;
  }
  return array;
}

Napi::Object incident_to_js(Napi::Env env, const Incident& incident) {
  const OomSnapshot& snapshot = incident.snapshot;
  Napi::Object kinds = Napi::Object::New(env);
  kinds["heapBytes"] = number(env, snapshot.kinds.heap);
  kinds["sharedBytes"] = number(env, snapshot.kinds.shared);
  kinds["kernelBytes"] = number(env, snapshot.kinds.kernel);
  kinds["swappedBytes"] = number(env, snapshot.kinds.swapped);

  Napi::Object object = Napi::Object::New(env);
  object["seconds"] = seconds(env, incident.time);
  object["killed"] = incident.killed;
  object["limitBytes"] = limit(env, snapshot.limit);
  object["limitDir"] =
      snapshot.limit_folder.empty() ? env.Null() : Napi::String::New(env, snapshot.limit_folder);
  object["kinds"] = kinds;
  object["processes"] = processes_to_js(env, snapshot.processes);
  object["countedAtSeconds"] = seconds(env, snapshot.counted_at);
  return object;
}

template <typename Select>
Napi::Float64Array column(Napi::Env env, const std::vector<Sample>& samples, Select select) {
  Napi::Float64Array values = Napi::Float64Array::New(env, samples.size());
  std::transform(samples.begin(), samples.end(), values.Data(), select);
  return values;
}

Napi::Object samples_to_js(Napi::Env env, const Batch& batch) {
  const auto& samples = batch.samples;
  Napi::Object object = Napi::Object::New(env);
  object["seconds"] = column(env, samples, [](const Sample& sample) { return to_seconds(sample.time); });
  object["neededBytes"] = column(env, samples, [](const Sample& sample) { return sample.needed; });
  object["chargedBytes"] = batch.latest.peak_charged
                               ? column(env, samples, [](const Sample& sample) { return sample.charged; })
                               : env.Null();
  object["cpuSeconds"] =
      batch.latest.totals.cpu
          ? column(env, samples, [](const Sample& sample) { return to_seconds(sample.cpu); })
          : env.Null();
  return object;
}

Napi::Object use_to_js(Napi::Env env, const ProgramUse& use) {
  Napi::Object object = Napi::Object::New(env);
  object["name"] = use.name;
  object["processes"] = number(env, use.processes);
  object["peakNeededBytes"] = number(env, use.peak_needed);
  object["atJobPeakBytes"] = number(env, use.at_peak);
  object["recentBytes"] = number(env, use.recent);
  object["wallSeconds"] = seconds(env, use.wall);
  object["cpuSeconds"] = seconds(env, use.cpu);
  object["readBytes"] = number(env, use.read);
  object["writeBytes"] = number(env, use.written);
  return object;
}

Napi::Object breakdown_to_js(Napi::Env env, const Breakdown& breakdown) {
  Napi::Array programs = Napi::Array::New(env);
  for (const ProgramUse& use : breakdown.programs) programs[programs.Length()] = use_to_js(env, use);
  Napi::Array ranks = Napi::Array::New(env);
  for (const auto& [step, rank, use] : breakdown.ranks) {
    Napi::Object object = use_to_js(env, use);
    object["step"] = step < 0 ? env.Null() : number(env, step);
    object["rank"] = number(env, rank);
    ranks[ranks.Length()] = object;
  }
  Napi::Object object = Napi::Object::New(env);
  object["programs"] = programs;
  object["ranks"] = ranks;
  return object;
}

}  // namespace

Napi::Object to_js(Napi::Env env, const Batch& batch) {
  Napi::Array segments = Napi::Array::New(env, batch.segments.size());
  for (std::uint32_t index = 0; index < batch.segments.size(); ++index) {
    const Napi::HandleScope scope(env);
    segments[index] = segment_to_js(env, batch.segments[index]);
  }
  Napi::Object object = Napi::Object::New(env);
  object["samples"] = samples_to_js(env, batch);
  object["segments"] = segments;
  object["latest"] = segment_to_js(env, batch.latest);
  object["incident"] = or_null(env, batch.incident, incident_to_js);
  object["ended"] = batch.ended;
  object["breakdown"] = breakdown_to_js(env, batch.breakdown);
  return object;
}

Napi::Object to_js(Napi::Env env, const Gauges& gauges) {
  const Reading& reading = gauges.reading;
  Napi::Object object = Napi::Object::New(env);
  object["neededBytes"] = number(env, reading.needed);
  object["heapBytes"] = number(env, reading.parts.heap);
  object["sharedBytes"] = number(env, reading.parts.shared);
  object["cacheBytes"] = number(env, reading.parts.cache);
  object["chargedBytes"] = number(env, reading.charged.value_or(0));
  object["limitBytes"] = limit(env, reading.limit);
  object["peakNeededBytes"] = number(env, gauges.peaks.needed);
  object["peakHeapBytes"] = number(env, gauges.peak_heap);
  object["peakChargedBytes"] = number(env, gauges.peaks.charged.value_or(0));
  object["recentNeededBytes"] = number(env, gauges.recent.needed);
  object["recentSharedBytes"] = number(env, gauges.recent.shared);
  object["recentChargedBytes"] = number(env, gauges.recent.charged);
  object["totals"] = totals_to_js(env, reading.totals, gauges.energy);
  object["channels"] = channels_to_js(env, gauges.channels);
  add_gpus(object, gauges.gpus);
  object["ticks"] = number(env, gauges.counts.ticks);
  object["missed"] = number(env, gauges.counts.missed);
  object["longestGapSeconds"] = seconds(env, gauges.counts.longest_gap);
  return object;
}

Napi::Object to_js(Napi::Env env, const WatchStatus& status) {
  const TickCounts& counts = status.counts;
  Napi::Object object = Napi::Object::New(env);
  object["startedAtMonotonicSeconds"] = seconds(env, status.started_at);
  object["ticks"] = number(env, counts.ticks);
  object["missed"] = number(env, counts.missed);
  object["throttled"] = number(env, counts.throttled);
  object["restedSeconds"] = seconds(env, counts.rested);
  object["longestGapSeconds"] = seconds(env, counts.longest_gap);
  object["latenessP50Seconds"] = or_null(env, counts.lateness_p50, seconds);
  object["latenessP99Seconds"] = or_null(env, counts.lateness_p99, seconds);
  object["refusedMarks"] = number(env, status.refused_marks);
  object["truncated"] = status.truncated;
  return object;
}

}  // namespace jobgauge::addon
