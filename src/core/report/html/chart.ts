import { abbreviated } from "../../../base/printable.js";
import { formatBytes, KiB } from "../../../base/units.js";
import { roundToMicrosecond } from "../../sampling/span.js";
import type { Phase, Summary } from "../../sampling/summary.js";
import { CpuRate } from "../cpu-rate.js";
import type { Part } from "../merge.js";
import { endOf, lanesOf } from "../phase-order.js";
import type { ChartData, Overlay } from "./chart-data.js";
import type { Point } from "./timeline.js";

export const toKiB = (bytes: number): number => Math.round(bytes / KiB);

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
export function pointsOfOutline({ outlineBytes, wallSeconds }: Pick<Summary, "outlineBytes" | "wallSeconds">): Point[] {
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

/** More curves than this cannot be told apart. */
const MOST_CURVES = 16;
const OVERLAY_STEPS = 300;

/** Draws curves of any lengths against one run of times. Of many, it keeps the highest and the lowest. */
export function overlay(curves: { name: string; points: Pick<Point, "seconds" | "neededBytes">[] }[]): Overlay {
  const step = Math.max(1e-3, ...curves.map(({ points }) => points.at(-1)?.seconds ?? 0)) / OVERLAY_STEPS;
  const all = curves.map(({ name, points }) => {
    const values = Array.from({ length: OVERLAY_STEPS + 1 }, () => 0);
    let from = 0;
    for (const { seconds, neededBytes } of points) {
      const to = Math.min(Math.ceil(seconds / step), OVERLAY_STEPS);
      for (let at = Math.min(from + 1, to); at <= to; at++) values[at] = Math.max(values[at] ?? 0, toKiB(neededBytes));
      from = to;
    }
    return { name: abbreviated(name, 32), values, peak: Math.max(...values) };
  });
  const middle = new Set(all.toSorted((a, b) => b.peak - a.peak).slice(MOST_CURVES - 1, -1));
  return {
    seconds: Array.from({ length: OVERLAY_STEPS + 1 }, (_, index) => roundToMicrosecond(index * step)),
    KiB: all.filter((curve) => !middle.has(curve)).map(({ name, values }) => ({ name, values })),
  };
}

/** Gives a chart that has nothing but the needed memory of each part. */
export function overlayOf(parts: (Part & { points: Point[] })[]): ChartData {
  const curves = parts.map(({ file, summary, points }) => ({
    name: file,
    points: points.length > 0 ? points : pointsOfOutline(summary),
  }));
  return {
    wallSeconds: Math.max(...parts.map(({ summary }) => summary.wallSeconds)),
    seconds: [],
    neededKiB: [],
    chargedKiB: null,
    cpu: null,
    limits: [],
    phases: [],
    oomSeconds: null,
    overlays: [overlay(curves)],
  };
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
