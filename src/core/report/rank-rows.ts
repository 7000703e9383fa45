// A job's nodes and ranks as the rows of tables, whose last cell is the name.
import { abbreviated } from "../../base/printable.js";
import { countOf, formatBytes, formatSeconds } from "../../base/units.js";
import { nameOfRank } from "../sampling/slices.js";
import type { Rank, Summary } from "../sampling/summary.js";

/** Keeps those that needed most, in their order, and has a last row for the rest. */
function rowsOf<Item extends { peakNeededBytes: number | null }>(
  items: Item[],
  most: number,
  [headings, noun]: [string[], string],
  cellsOf: (item: Item) => string[],
): string[][] {
  const weight = ({ peakNeededBytes }: Item): number => peakNeededBytes ?? Number.MAX_VALUE;
  const shown = new Set(items.toSorted((a, b) => weight(b) - weight(a)).slice(0, most));
  const hidden = items.length - shown.size;
  return [
    [...headings, noun],
    ...items.filter((item) => shown.has(item)).map(cellsOf),
    ...(hidden > 0 ? [[...headings.map(() => ""), `… and ${countOf(hidden, `more ${noun}`)}, none heavier`]] : []),
  ];
}

export function nodeRows({ jobNodes: nodes, wallSeconds }: Summary, most: number): string[][] {
  if (!nodes) return [];
  return rowsOf(nodes, most, [["cpu", "busy", "needed"], "node"], (node) => {
    const { name, complete, cpuSeconds, peakNeededBytes, oomKills } = node;
    const remark = peakNeededBytes === null ? "missing" : oomKills ? "OOM" : !complete && "incomplete";
    return [
      cpuSeconds === null ? "" : formatSeconds(cpuSeconds),
      cpuSeconds === null ? "" : (cpuSeconds / wallSeconds).toFixed(1),
      peakNeededBytes === null ? "" : formatBytes(peakNeededBytes),
      abbreviated(name, 48) + (remark ? `  (${remark})` : ""),
    ];
  });
}

export function rankRows({ ranks }: Summary, most: number): string[][] {
  if (!ranks || ranks.length < 2) return [];
  const hasSteps = new Set(ranks.map(({ step }) => step)).size > 1;
  return rowsOf(ranks, most, [["wall", "cpu", "needed"], "task"], (rank) => [
    formatSeconds(rank.wallSeconds),
    formatSeconds(rank.cpuSeconds),
    formatBytes(rank.peakNeededBytes),
    `${nameOfRank(hasSteps ? rank : { ...rank, step: null })}: ${abbreviated(rank.program, 32)}${rank.node === null ? "" : ` on ${abbreviated(rank.node, 32)}`}`,
  ]);
}

function describeBalance(parts: { peakNeededBytes: number | null; cpuSeconds: number | null }[]): string | null {
  const imbalances = (["peakNeededBytes", "cpuSeconds"] as const).flatMap((figure) => {
    const values = parts.flatMap((part) => part[figure] ?? []);
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    const highest = values.reduce((a, b) => Math.max(a, b), 0);
    const what = figure === "cpuSeconds" ? "CPU time" : "memory";
    return values.length > 1 && mean > 0 ? `${(highest / mean).toFixed(2)}x in ${what}` : [];
  });
  return imbalances.length > 0 ? `imbalance ${imbalances.join(" and ")}: the highest over the mean` : null;
}

/** Ranks are compared only within a step, and that is the one that used most CPU time. */
function ofMainStep(ranks: Rank[]): Rank[] {
  const used = new Map<Rank["step"], number>();
  for (const { step, cpuSeconds } of ranks) used.set(step, (used.get(step) ?? 0) + cpuSeconds);
  const [[main] = []] = [...used].toSorted((a, b) => b[1] - a[1]);
  return ranks.filter(({ step }) => step === main);
}

export function balanceFacts({ jobNodes: nodes, ranks }: Summary): [label: string, text: string][] {
  return Object.entries({ nodes: nodes ?? [], tasks: ofMainStep(ranks ?? []) }).flatMap(([label, parts]) => {
    const text = describeBalance(parts);
    return text === null ? [] : [[label, text] satisfies [string, string]];
  });
}
