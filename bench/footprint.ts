// What jobgauge costs apart from its ticks.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { launcherPath } from "../src/base/package-files.js";
import { formatBytes, formatSeconds } from "../src/base/units.js";
import { jobgaugeRun } from "./contenders.js";
import { churn, withJob } from "./jobs.js";
import { environment, reapedCpuSeconds, residentBytesOf, start } from "./processes.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";

const ROUNDS = 7;

function repeatedly(times: number, command: string[]): string[] {
  return ["-c", `i=0; while [ $i -lt ${times} ]; do "$@"; i=$((i + 1)); done`, "sh", ...command];
}

function printTimes(title: string, results: [string, number[]][]): void {
  const baseline = results[0]?.[1] ?? [];
  printTable(title, [
    ["each", "ratio", ""],
    ...results.map(([name, seconds]) => [formatSeconds(median(seconds)), formatRatio(seconds, baseline), name]),
  ]);
}

export async function startUp(): Promise<void> {
  const runs = 20;
  const cpuOf = (command: string[]) => (): number => {
    const before = reapedCpuSeconds();
    execFileSync("sh", repeatedly(runs, command), { env: environment, stdio: "ignore" });
    return (reapedCpuSeconds() - before) / runs;
  };
  const results = await alternate(ROUNDS, {
    "node -e 0": cpuOf(["node", "-e", "0"]),
    "jobgauge run -- true": cpuOf([launcherPath, "run", "--", "true"]),
  });
  printTimes("CPU time from start to exit", results);
}

export async function marks(): Promise<void> {
  const calls = 1000;
  await withJob("nested", async (job) => {
    for (const scope of ["job", "command", "tree"]) {
      const wallOf = (command: string[]) => (): number => {
        const run = [
          launcherPath,
          "run",
          "-q",
          "--scope",
          scope,
          "--summary",
          "-",
          "sh",
          ...repeatedly(calls, command),
        ];
        const [program = "", ...words] = scope === "job" ? job.script.enter(run) : run;
        const output = execFileSync(program, words, { encoding: "utf8", maxBuffer: Infinity });
        const { wallSeconds }: { wallSeconds: number } = JSON.parse(output);
        return wallSeconds / calls;
      };
      const results = await alternate(ROUNDS, {
        "/bin/true": wallOf(["/bin/true"]),
        "jobgauge-mark": wallOf([`${launcherPath}-mark`, "phase"]),
      });
      printTimes(`Wall time of a call from a shell loop, in ${scope} scope`, results);
    }
  });
}

export async function memory(): Promise<void> {
  await withJob("nested", async (job) => {
    churn(job);
    const bare = start(["node", "-e", "setInterval(() => {}, 250)"]);
    const run = start(job.script.enter(jobgaugeRun()));
    const rows = [["after", "bare Node", "jobgauge run", "more", ""]];
    let elapsed = 0;
    for (const seconds of [2, 30, 60, 120]) {
      await sleep((seconds - elapsed) * 1000);
      elapsed = seconds;
      const [baseline = 0, ours = 0] = [bare, run].map((child) => residentBytesOf(child, "sleep"));
      rows.push([`${seconds} s`, ...[baseline, ours, ours - baseline].map(formatBytes), ""]);
    }
    for (const child of [bare, run]) if (child.kill()) await once(child, "exit");
    printTable("Resident memory of all of jobgauge's processes", rows);
  });
}
