import { alignColumns } from "../src/core/report/terminal.js";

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

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function ratiosOf(values: number[], baseline: number[]): number[] {
  return values.map((value, round) => value / (baseline[round] ?? Number.NaN));
}

/** The median of the ratios within each round, and their range. */
export function formatRatio(values: number[], baseline: number[]): string {
  const ratios = ratiosOf(values, baseline);
  return `${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)}-${Math.max(...ratios).toFixed(2)})`;
}

/** The median, and the values that bound it with 95% confidence. */
export function formatMedian(values: number[], format: (value: number) => string): string {
  const sorted = values.toSorted((a, b) => a - b);
  const rank = Math.max(Math.floor((sorted.length - 1.96 * Math.sqrt(sorted.length)) / 2) - 1, 0);
  const [low = Number.NaN, high = Number.NaN] = [sorted.at(rank), sorted.at(-1 - rank)];
  return `${format(median(values))} (${format(low)} to ${format(high)})`;
}

export function printTable(title: string, rows: string[][]): void {
  console.log(`\n${title}\n${alignColumns(rows).join("\n")}`);
}
