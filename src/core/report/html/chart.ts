import { abbreviated } from "../../../base/printable.js";
import { formatBytes, KiB } from "../../../base/units.js";
import { roundToMicrosecond } from "../../sampling/span.js";
import type { Phase, Summary } from "../../sampling/summary.js";
import { CpuRate } from "../cpu-rate.js";
import { endOf, lanesOf } from "../phase-order.js";
import type { ChartData } from "./chart-data.js";
import type { Point } from "./timeline.js";

const toKiB = (bytes: number): number => Math.round(bytes / KiB);

function cpuOf(points: Point[], given: number | null): ChartData["cpu"] {
  const rate = new CpuRate();
  const cpu = { seconds: [0], busy: [0], given };
  for (const { seconds, cpuSeconds } of points) {
    const busy = cpuSeconds === undefined ? null : rate.add(seconds, cpuSeconds);
    if (busy === null) continue;
    cpu.seconds.push(roundToMicrosecond(seconds));
    cpu.busy.push(busy);
  }
  cpu.busy[0] = cpu.busy[1] ?? 0;
  return cpu.seconds.length > 1 ? cpu : null;
}

/** A summary file has only its outline. */
function pointsOfOutline({ outlineBytes, wallSeconds }: Summary): Point[] {
  return [outlineBytes[0] ?? 0, ...outlineBytes].map((neededBytes, slice) => ({
    seconds: (slice * wallSeconds) / Math.max(outlineBytes.length, 1),
    neededBytes,
    chargedBytes: undefined,
    cpuSeconds: undefined,
  }));
}

/** The middle of a level stretch says nothing that its ends do not. */
function withoutRepeats(points: Point[]): Point[] {
  const same = (a: Point, b: Point | undefined): boolean =>
    a.neededBytes === b?.neededBytes && a.chargedBytes === b.chargedBytes;
  return points.filter(
    (point, index) => index % 16 === 0 || !same(point, points[index - 1]) || !same(point, points[index + 1]),
  );
}

export function chartOf(summary: Summary, recorded: Point[], phases: Phase[]): ChartData {
  const all = recorded.length > 0 ? recorded : pointsOfOutline(summary);
  const points = withoutRepeats(all);
  const limits = new Set(
    [summary.memory.limitBytes, summary.oom?.limitBytes ?? null].filter((bytes) => bytes !== null),
  );
  const lanes = lanesOf(phases);
  return {
    wallSeconds: summary.wallSeconds,
    seconds: points.map(({ seconds }) => roundToMicrosecond(seconds)),
    neededKiB: points.map(({ neededBytes }) => toKiB(neededBytes)),
    chargedKiB:
      points[0]?.chargedBytes === undefined ? null : points.map(({ chargedBytes = 0 }) => toKiB(chargedBytes)),
    cpu: cpuOf(all, summary.cpus),
    limits: Array.from(limits, (bytes) => ({ label: `limit ${formatBytes(bytes)}`, KiB: toKiB(bytes) })),
    phases: phases.map((phase, index) => ({
      id: phase.id,
      name: abbreviated(phase.name, 48),
      start: phase.startSeconds,
      end: roundToMicrosecond(endOf(phase)),
      lane: lanes[index] ?? 0,
    })),
    oomSeconds: summary.postMortem?.cause === "oom-kill" ? summary.postMortem.atSeconds : null,
  };
}
