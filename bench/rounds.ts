import { alignColumns } from "../src/report/columns.js";

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Runs each entry once a round, because a machine's speed drifts by more than the differences we are after. */
export async function alternate<T>(
  rounds: number,
  entries: Record<string, () => Promise<T> | T>,
): Promise<[string, T[]][]> {
  const results = Object.entries(entries).map(([name, run]) => ({ name, run, values: [] as T[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { run, values } of round % 2 === 0 ? results : results.toReversed()) values.push(await run());
  }
  return results.map(({ name, values }) => [name, values]);
}

/** The median of the ratios within each round, and their range. */
export function formatRatio(values: number[], baseline: number[]): string {
  const ratios = values.map((value, round) => value / (baseline[round] ?? Number.NaN));
  return `${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)}-${Math.max(...ratios).toFixed(2)})`;
}

export function printTable(title: string, rows: string[][]): void {
  console.log(`\n${title}\n${alignColumns(rows).join("\n")}`);
}
