// The JSON trace format that ui.perfetto.dev opens. Each part is a process, with counters and a thread for each lane of phases.

import { printable, toJson } from "../../base/printable.js";
import { FIGURES } from "../figures/index.js";
import { valueOf } from "../figures/values.js";
import type { Series } from "../recording/series.js";
import { cpuSeconds } from "../sampling/span.js";
import { CpuRate } from "./cpu-rate.js";
import type { Part } from "./merge.js";
import { describePart } from "./merged-rows.js";
import { endOf, lanesOf } from "./phase-order.js";

type Clock = (seconds: number) => number;

function* phaseEvents({ summary }: Part, at: Clock): Generator<object> {
  const lanes = lanesOf(summary.phases);
  const endOfLane: number[] = [];
  for (const [index, phase] of summary.phases.entries()) {
    const lane = lanes[index] ?? 0;
    const tid = lane + 1;
    if (lane === endOfLane.length) yield { ph: "M", name: "thread_name", tid, args: { name: "phases" } };
    // Slices that overlap by a microsecond of rounding would be dropped.
    const ts = Math.max(at(phase.startSeconds), endOfLane[lane] ?? 0);
    const end = Math.max(at(endOf(phase)), ts);
    endOfLane[lane] = end;
    const described = Object.fromEntries(FIGURES.map((figure) => [figure.name, valueOf(figure, phase)]));
    const args = { ...phase.memory, cpuSeconds: cpuSeconds(phase), oomKills: phase.oom?.kills ?? null, ...described };
    yield { ph: "X", name: printable(phase.name), cat: "phase", tid, ts, dur: end - ts, args };
  }
}

function* summaryEvents(part: Part, at: Clock): Generator<object> {
  const { memory, postMortem, wallSeconds } = part.summary;
  yield { ph: "M", name: "process_name", args: { name: describePart(part) } };
  yield* phaseEvents(part, at);
  if (memory.limitBytes !== null) {
    for (const seconds of [0, wallSeconds])
      yield { ph: "C", name: "limit", ts: at(seconds), args: { bytes: memory.limitBytes } };
  }
  if (postMortem?.cause === "oom-kill") {
    yield { ph: "i", s: "p", name: "OOM kill", tid: 1, ts: at(postMortem.atSeconds), args: postMortem.memory };
  }
}

/** A counter holds its value until the next, so each bucket's peak is given at the bucket's start. */
class Counters {
  readonly #pid: number;
  readonly #at: Clock;
  readonly #cpu = new CpuRate();
  readonly #shown = new Map<string, number>();
  #bucketStart = 0;

  constructor(pid: number, at: Clock) {
    this.#pid = pid;
    this.#at = at;
  }

  /** Returns events as text, each after a comma. */
  add({ seconds, peakNeededBytes, peakChargedBytes, cpuSeconds }: Series): string {
    let text = "";
    for (const [row, end] of seconds.entries()) {
      text += this.#set("needed", "bytes", this.#bucketStart, peakNeededBytes[row]);
      text += this.#set("charged", "bytes", this.#bucketStart, peakChargedBytes?.[row]);
      const { windowStart } = this.#cpu;
      if (cpuSeconds) text += this.#set("busy", "CPUs", windowStart, this.#cpu.add(end, cpuSeconds[row] ?? 0));
      this.#bucketStart = end;
    }
    return text;
  }

  #set(name: string, unit: string, seconds: number, value: number | null | undefined): string {
    if (value === null || value === undefined || value === this.#shown.get(name)) return "";
    this.#shown.set(name, value);
    return `,\n{"pid":${this.#pid},"ph":"C","name":"${name}","ts":${this.#at(seconds)},"args":{"${unit}":${value}}}`;
  }
}

/** Parts are lined up by their hosts' clocks. */
export async function* perfettoTrace(
  parts: Part[],
  seriesOf: (part: Part) => AsyncIterable<Series>,
): AsyncGenerator<string> {
  const startOf = ({ summary }: Part): number => Date.parse(summary.startedAt);
  const origin = parts.reduce((earliest, part) => Math.min(earliest, startOf(part)), Infinity);
  yield '{"displayTimeUnit":"ms","traceEvents":[\n';
  for (const [index, part] of parts.entries()) {
    const pid = index + 1;
    const offset = (startOf(part) - origin) * 1000;
    const at: Clock = (seconds) => offset + Math.round(seconds * 1e6);
    const events = Array.from(summaryEvents(part, at), (event) => toJson({ pid, ...event }));
    yield `${index === 0 ? "" : ",\n"}${events.join(",\n")}`;
    const counters = new Counters(pid, at);
    for await (const series of seriesOf(part)) yield counters.add(series);
  }
  yield "\n]}\n";
}
