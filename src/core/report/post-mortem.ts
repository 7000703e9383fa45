// A post-mortem in words, for the terminal and for the page.

import { abbreviated, printable } from "../../base/printable.js";
import { formatBytes, formatSeconds, MiB } from "../../base/units.js";
import type { PostMortem, Summary } from "../sampling/summary.js";
import { UNAVAILABLE } from "./sentences.js";
import { sparkline } from "./terminal.js";

export const LOWER_BOUND = "The peak is only a lower bound: the job was stopped before it had all that it wanted.";

function describeLimit({ limit }: PostMortem): string {
  if (!limit) return "none: the host itself ran out";
  const owner = limit.owner ?? (limit.cgroup === null ? "a cgroup that cannot be seen from here" : limit.cgroup);
  return `${formatBytes(limit.bytes)}, on ${printable(owner)}`;
}

export const KIND_NAMES = [
  ["heapBytes", "heap"],
  ["sharedBytes", "tmpfs or shared"],
  ["kernelBytes", "kernel"],
  ["swappedBytes", "swapped out"],
] as const;

export function describeKinds({ memory, limit }: PostMortem): string {
  const kinds = KIND_NAMES.map(([kind, name]) => [name, memory[kind]] as const).toSorted(([, a], [, b]) => b - a);
  const total = kinds.reduce((sum, [, bytes]) => sum + bytes, 0);
  const shown = kinds.filter(([, bytes], rank) => rank === 0 || bytes >= Math.max(total / 50, MiB));
  const text = shown.map(([kind, bytes]) => `${formatBytes(bytes)} ${kind}`).join(", ");
  const isExplained = !limit || total >= limit.bytes * 0.75;
  return isExplained ? text : `${text}; the rest was outside what was measured, or came after the last sample`;
}

function describeGrowth({ growth }: PostMortem): string {
  if (!growth) return "none to speak of";
  const { bytesPerSecond, overSeconds } = growth;
  const [seconds, unit] = bytesPerSecond >= MiB ? [1, "s"] : bytesPerSecond * 60 >= MiB ? [60, "min"] : [3600, "h"];
  return `${formatBytes(bytesPerSecond * seconds)}/${unit} for ${formatSeconds(overSeconds)}`;
}

function describeProcesses({ processes, atSeconds }: PostMortem): string {
  if (!processes) return `${UNAVAILABLE}: memory ran out before they could be counted`;
  const largest = processes.largest
    .filter(({ residentBytes }) => residentBytes >= (processes.largest[0]?.residentBytes ?? 0) / 20)
    .map(({ pid, name, residentBytes }) => `${abbreviated(name, 24)} (${pid}) ${formatBytes(residentBytes)}`);
  return `${largest.join(", ")}; ${formatSeconds(Math.max(atSeconds - processes.atSeconds, 0))} before`;
}

/** Names jobgauge's own memory, if that was a fiftieth or more of a limit that it shared with the job. */
function describeOwnShare({ limit }: PostMortem, { memory }: Summary): [label: string, text: string][] {
  const { overheadBytes, limitBytes } = memory;
  if (!limit || limit.bytes !== limitBytes || overheadBytes < limit.bytes / 50) return [];
  return [["jobgauge", `took ${formatBytes(overheadBytes)} of the limit itself`]];
}

/** Gives no lines for a summary without a post-mortem. */
export function describePostMortem(summary: Summary): [label: string, text: string][] {
  const { postMortem } = summary;
  if (!postMortem) return [];
  const { atSeconds, before } = postMortem;
  return [
    ["when", `${formatSeconds(atSeconds)} after the start`],
    ["limit", describeLimit(postMortem)],
    ["memory", describeKinds(postMortem)],
    ...describeOwnShare(postMortem, summary),
    ["growth", describeGrowth(postMortem)],
    ["before", `${sparkline(before.outlineBytes)}  the last ${formatSeconds(before.wallSeconds)}`],
    ["largest", describeProcesses(postMortem)],
  ];
}
