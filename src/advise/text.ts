import { abbreviated, printable } from "../base/printable.js";
import { countOf, formatBytes, formatCount, formatPercent, formatSeconds, GiB } from "../base/units.js";
import { spellingsOf } from "../core/advice/spelling.js";
import { labelled, section } from "../core/report/table.js";
import { palette } from "../core/report/terminal.js";
import type { Advice } from "./advice.js";
import type { Group } from "./group.js";
import type { Range } from "./histogram.js";

function describeRuns({ runs, outOfMemory, timedOut, cutShort }: Advice): string {
  const endings = Object.entries({ "out of memory": outOfMemory, "out of time": timedOut, "cut short": cutShort });
  const others = endings.flatMap(([words, count]) => (count > 0 ? `${formatCount(count)} ${words}` : []));
  return `${countOf(runs, "run")}${others.length > 0 ? ` (${others.join(", ")})` : ""}`;
}

function describeRange(range: Range | null, format: (value: number) => string): string | null {
  return range && `median ${format(range.median)}, highest ${format(range.highest)}`;
}

function describeAmounts({ memoryBytes, cpus, timeSeconds }: Advice["asked"]): string {
  return [
    memoryBytes && formatBytes(memoryBytes),
    cpus && countOf(cpus, "CPU"),
    timeSeconds && formatSeconds(timeSeconds),
  ]
    .filter(Boolean)
    .join(", ");
}

function hours(seconds: number, unit: string): string {
  const count = seconds / 3600;
  return `${count < 10 ? count.toPrecision(2) : formatCount(Math.round(count))} ${unit}-hours`;
}

function describeSavings({ memoryByteSeconds, memoryShare, cpuSeconds }: Advice["savings"]): string | null {
  const parts = [
    memoryShare !== null &&
      memoryShare > 0 &&
      `${formatPercent(memoryShare)} of the memory (${hours((memoryByteSeconds ?? 0) / GiB, "GiB")})`,
    cpuSeconds !== null && cpuSeconds > 0 && hours(cpuSeconds, "CPU"),
  ].filter(Boolean);
  if (parts.length > 0) return `${parts.join(" and ")} over these runs`;
  return memoryShare !== null && memoryShare < 0
    ? "nothing: the request has more memory than the runs asked for"
    : null;
}

export function formatAdvice(advice: Advice, { example }: Group, colour: boolean): string {
  const paint = palette(colour);
  const { request, firstTry, forInput } = advice;
  const spell = (memoryBytes: number): string[] =>
    spellingsOf({ ...example, request: { ...example.request, ...request, memoryBytes } });
  const [spelling = "", ...otherSpellings] = spell(request.memoryBytes);
  const remarks = [
    // The agent does not know a job's tasks, so its request is spelt without CPUs. Memory by the CPU is for as many as before.
    !example.command && !example.job?.asked?.isPerCpu && countOf(request.cpus, "CPU"),
    request.gpus && countOf(request.gpus, "GPU"),
    request.gpuMemoryBytes && `${formatBytes(request.gpuMemoryBytes)} on each GPU`,
    forInput && `for an input of ${formatBytes(forInput.bytes)}`,
    request.guess && "a guess",
  ].filter(Boolean);
  const lines: [string, string | null][] = [
    ["needed", describeRange(advice.neededBytes, formatBytes)],
    ["wall", describeRange(advice.wallSeconds, formatSeconds)],
    ["input", describeRange(advice.inputBytes, formatBytes)],
    ["asked", describeAmounts(advice.asked)],
    ["request", paint.bold(spelling) + (remarks.length > 0 ? `  ${paint.dim(remarks.join("; "))}` : "")],
    ...otherSpellings.map((other): [string, string] => ["", paint.bold(other)]),
    ["saves", describeSavings(advice.savings)],
    [
      "or",
      firstTry &&
        `${spell(firstTry.memoryBytes)[0]}  first, and the request for the ${formatPercent(Math.max(firstTry.retriedShare, 0.01))} of runs that then run out`,
    ],
    ...request.reasons.map((reason): [string, string] => ["note", printable(reason)]),
  ];
  return section(
    `${paint.bold(`${abbreviated(advice.label, 256)}:`)} ${describeRuns(advice)}`,
    lines.flatMap(([label, text]) => (text ? labelled(paint, label, text) : [])),
  );
}
