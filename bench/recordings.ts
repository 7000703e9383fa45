// What a recording costs to write, to keep and to read.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { measure } from "../src/api/index.js";
import { launcherPath } from "../src/base/package-files.js";
import { formatBytes, formatSeconds } from "../src/base/units.js";
import { jobgaugeRun } from "./contenders.js";
import { compareCosts } from "./cost.js";
import { churn, withJob } from "./jobs.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";
import { simulate } from "./simulation.js";

const ROUNDS = 5;
const HOUR_SECONDS = 3600;

export async function inFolder(use: (folder: string) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(import.meta.dirname, "recordings-"));
  await use(folder).finally(() => rmSync(folder, { recursive: true }));
}

async function report(file: string, format: string): Promise<{ seconds: number; bytes: number }> {
  const { exit, wallSeconds, memory } = await measure([launcherPath, "report", file, "--format", format], {
    stdout: "ignore",
    intervalMs: 5,
  });
  if (exit?.code !== 0) throw new Error(`the report on ${file} failed`);
  return { seconds: wallSeconds, bytes: memory.peakNeededBytes };
}

const megabytes = (file: string): string => `${(statSync(file).size / 1e6).toFixed(1)} MB`;

export function recordingCost(): Promise<void> {
  return inFolder((folder) =>
    withJob("flat", (job) => {
      churn(job);
      return compareCosts("Recording at 1 kHz, on a flat job whose memory never rests", job, {
        "jobgauge run": jobgaugeRun("--scope", "job"),
        "jobgauge run --record": jobgaugeRun("--scope", "job", "--record", join(folder, "run.jgr"), "--overwrite"),
      });
    }),
  );
}

export function week(): Promise<void> {
  return inFolder(async (folder) => {
    const file = join(folder, "week.jgr");
    simulate(file, 7 * 24 * HOUR_SECONDS);
    const formats = ["text", "html", "perfetto"].map((format) => [format, () => report(file, format)] as const);
    const results = await alternate(ROUNDS, Object.fromEntries(formats));
    printTable(
      `The report on a simulated week at 1 kHz, which takes ${megabytes(file)}`,
      results.map(([format, each]) => [formatSeconds(median(each.map(({ seconds }) => seconds))), format]),
    );
  });
}

export function reading(): Promise<void> {
  return inFolder(async (folder) => {
    const entries = [0.5, 5].map((hours) => {
      const file = join(folder, `${hours}.jgr`);
      simulate(file, hours * HOUR_SECONDS, 0.001);
      return [`${hours} h, ${megabytes(file)}`, () => report(file, "text")] as const;
    });
    const results = await alternate(ROUNDS, Object.fromEntries(entries));
    const cells = (index: number, figure: "seconds" | "bytes", format: (value: number) => string): string[] => {
      const [values = [], baseline = []] = [index, 0].map((at) => results[at]?.[1].map((each) => each[figure]));
      return [format(median(values)), formatRatio(values, baseline)];
    };
    printTable("The report on a recording of every sample", [
      ["wall", "ratio", "needed", "ratio", ""],
      ...results.map(([name], index) => [
        ...cells(index, "seconds", formatSeconds),
        ...cells(index, "bytes", formatBytes),
        name,
      ]),
    ]);
  });
}
