// What the chart draws beside a run's own memory and CPU time: programs, working files, I/O, waits, ranks and nodes.
import { abbreviated } from "../../../base/printable.js";
import { KiB, MiB } from "../../../base/units.js";
import { io } from "../../figures/io.js";
import { waits } from "../../figures/waits.js";
import { OTHER_PROGRAMS, weightOf } from "../../sampling/programs.js";
import type { Slice } from "../../sampling/slices.js";
import type { Summary } from "../../sampling/summary.js";
import { overlay, pointsOfOutline, toKiB } from "./chart.js";
import type { ChartData, Curve, Overlay } from "./chart-data.js";
import { gpuLayersOf } from "./gpu-layers.js";

const MOST_STACKED = 8;

const rounded = (value: number): number => Number(value.toPrecision(3));

function sharesOf(names: string[], slices: Slice[], key: "programBytes" | "cpuSeconds"): Curve[] {
  const wholes = slices.map((slice) => {
    const sum = slice[key].reduce((total, [, amount]) => total + amount, 0);
    return Math.max(sum, key === "programBytes" ? slice.neededBytes : 0) || 1;
  });
  return names.map((name) => ({
    name: abbreviated(name, 32),
    values: slices.map((slice, index) => rounded((new Map(slice[key]).get(name) ?? 0) / (wholes[index] ?? 1))),
  }));
}

/** Gives how fast each counter of a group of figures grew, and leaves out one that grew by less than `least` in all. */
function ratesOf(
  slices: Slice[],
  group: string,
  figures: Record<string, { label: string }>,
  least: number,
  unit: number,
): Curve[] {
  return Object.entries(figures).flatMap(([key, { label }]) => {
    const at = (slice: Slice | undefined): number => slice?.channels[`${group}.${key}`] ?? 0;
    const values = slices.map((slice, index) => {
      const before = slices[index - 1];
      const seconds = Math.max(slice.endSeconds - (before?.endSeconds ?? 0), 0.05);
      return rounded(Math.max(at(slice) - at(before), 0) / unit / seconds);
    });
    return at(slices.at(-1)) >= least ? [{ name: label, values }] : [];
  });
}

function overlaysOf({ jobNodes, wallSeconds }: Summary, slices: Slice[]): Overlay[] {
  const ofNodes = (jobNodes ?? []).map(({ name, outlineBytes }) => ({
    name,
    points: pointsOfOutline({ outlineBytes, wallSeconds }),
  }));
  const names = new Set(slices.flatMap(({ rankBytes }) => rankBytes.map(([name]) => name)));
  const ofRanks = [...names].toSorted(new Intl.Collator("en", { numeric: true }).compare).map((name) => ({
    name,
    points: slices.map((slice) => ({
      seconds: slice.endSeconds,
      neededBytes: new Map(slice.rankBytes).get(name) ?? 0,
    })),
  }));
  return [...(ofNodes.length > 0 ? [overlay(ofNodes)] : []), ...(ofRanks.length > 1 ? [overlay(ofRanks)] : [])];
}

export function layersOf(summary: Summary, recorded: Slice[]): Pick<ChartData, "layers" | "overlays"> {
  const overlays = overlaysOf(summary, recorded);
  const [first] = recorded;
  if (!first) return { overlays };
  const slices = [{ ...first, endSeconds: 0, channels: {} }, ...recorded];
  const heavy = (summary.programs ?? [])
    .filter((program) => program.name !== OTHER_PROGRAMS && weightOf(program, summary) >= 0.02)
    .slice(0, MOST_STACKED)
    .map(({ name }) => name);
  const names = heavy.length > 1 ? heavy : [];
  const { peakWorkingFileBytes, peakNeededBytes } = summary.memory;
  const hasFiles = (peakWorkingFileBytes ?? 0) >= Math.max(peakNeededBytes / 10, 32 * MiB);
  const files = ({ channels }: Slice): number => toKiB(channels["memory.peakWorkingFileBytes"] ?? 0);
  const layers = {
    seconds: slices.map(({ endSeconds }) => endSeconds),
    memoryShares: sharesOf(names, slices, "programBytes"),
    cpuShares: sharesOf(names, slices, "cpuSeconds"),
    workingFilesKiB: hasFiles ? slices.map(files) : null,
    KiBPerSecond: ratesOf(slices, "io", io.io, 16 * MiB, KiB),
    waits: ratesOf(slices, "waits", waits.waits, summary.wallSeconds / 20, 1).map(({ name, values }) => ({
      name,
      values: values.map((share) => Math.min(share, 1)),
    })),
    ...gpuLayersOf(summary, slices),
  };
  return { layers, overlays };
}
