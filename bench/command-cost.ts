// The time and memory of whole commands, beside a baseline's.
import { measure } from "../src/api/index.js";
import { formatBytes, formatSeconds } from "../src/base/units.js";
import { formatRatio, median, printTable } from "./rounds.js";

interface Cost {
  seconds: number;
  bytes: number;
}

export async function costOf(command: string[]): Promise<Cost> {
  const { exit, wallSeconds, memory } = await measure(command, { stdout: "ignore", intervalMs: 10 });
  if (exit?.code !== 0) throw new Error(`${command.join(" ")} failed`);
  return { seconds: wallSeconds, bytes: memory.peakNeededBytes };
}

/** The first of the results is the baseline. */
export function printCosts(title: string, results: [string, Cost[]][]): void {
  const baseline = results[0]?.[1].map(({ seconds }) => seconds) ?? [];
  printTable(title, [
    ["wall", "ratio", "needed", ""],
    ...results.map(([name, costs]) => {
      const times = costs.map(({ seconds }) => seconds);
      const bytes = Math.max(...costs.map((cost) => cost.bytes));
      return [formatSeconds(median(times)), formatRatio(times, baseline), formatBytes(bytes), name];
    }),
  ]);
}
