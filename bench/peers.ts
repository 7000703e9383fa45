// What people use today, each at its defaults: what it says that a job needed, and what it costs on a steady one.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import which from "which";
import { launcherPath, spikePath } from "../src/base/package-files.js";
import { formatBytes, KiB, MiB } from "../src/base/units.js";
import { withJob } from "./jobs.js";
import { cpuSecondsOf, start } from "./processes.js";
import { inFolder } from "./recordings.js";
import { printTable } from "./rounds.js";

/** prmon looks every 30 s, so this has two of its looks. */
const STEADY_MS = 60_000;

interface Tool {
  words: string[];
  /** Reads the peak from the file that the tool has left in `folder`. */
  peakBytes: (folder: string) => number;
}

const read = (folder: string, file: string): string => readFileSync(join(folder, file), "utf8");

const TOOLS: Record<string, Tool> = {
  jobgauge: {
    words: [launcherPath, "run", "-q", "--summary", "jobgauge.json", "--"],
    peakBytes: (folder) => JSON.parse(read(folder, "jobgauge.json")).memory.peakNeededBytes,
  },
  "GNU time": {
    words: ["/usr/bin/time", "-o", "time.txt", "-f", "%M"],
    peakBytes: (folder) => Number(read(folder, "time.txt")) * KiB,
  },
  prmon: { words: ["prmon", "--"], peakBytes: (folder) => JSON.parse(read(folder, "prmon.json")).Max.pss * KiB },
};

const spike = (mebibytes: number, holdMs: number): string =>
  `echo ${mebibytes} ${1000 * holdMs} 0 0 | ${spikePath} >/dev/null`;

const JOBS: [name: string, rightBytes: number, line: string][] = [
  ["one process that holds 200 MiB for 2 s", 200 * MiB, spike(200, 2000)],
  ["a spike of 200 MiB for 2 ms", 200 * MiB, `sleep 1; ${spike(200, 2)}; sleep 1`],
  ["three processes of 100 MiB at once", 300 * MiB, `for _ in 1 2 3; do ${spike(100, 2000)} & done; wait`],
  ["200 MiB of tmpfs files", 200 * MiB, "head -c 200M /dev/zero >/dev/shm/peers-$$; sleep 2; rm /dev/shm/peers-$$"],
  ["100 MiB, and a file of 400 MiB written", 100 * MiB, `head -c 400M /dev/zero >file; ${spike(100, 2000)}; rm file`],
];

function peakOf({ words, peakBytes }: Tool, line: string, folder: string): Promise<string> {
  return withJob("nested", async (job) => {
    const [program = "", ...rest] = job.script.enter([...words, "sh", "-c", line]);
    execFileSync(program, rest, { cwd: folder, stdio: "ignore" });
    return formatBytes(peakBytes(folder));
  });
}

function steadyShare({ words }: Tool, folder: string): Promise<string> {
  return withJob("nested", async (job) => {
    const child = start(job.script.enter(["env", "-C", folder, ...words, "sh", "-c", "echo ready; exec cat"]));
    await once(child.stdout, "data");
    await sleep(5000);
    const before = cpuSecondsOf(child);
    await sleep(STEADY_MS);
    const share = (cpuSecondsOf(child) - before) / (STEADY_MS / 1000);
    child.stdin.end();
    await once(child, "exit");
    return `${(100 * share).toFixed(3)}%`;
  });
}

export function peers(): Promise<void> {
  const tools = Object.entries(TOOLS).filter(([name, { words }]) => {
    const isHere = which.sync(words[0] ?? "", { nothrow: true }) !== null;
    if (!isHere) console.log(`\n${name} is left out, because it is not installed.`);
    return isHere;
  });
  return inFolder(async (folder) => {
    const rows = [["right", ...tools.map(([name]) => name), ""]];
    for (const [name, rightBytes, line] of JOBS) {
      const cells: string[] = [];
      for (const [, tool] of tools) cells.push(await peakOf(tool, line, folder));
      rows.push([formatBytes(rightBytes), ...cells, name]);
    }
    rows.push([
      "",
      ...(await Promise.all(tools.map(([, tool]) => steadyShare(tool, folder)))),
      "of a core, on a steady job",
    ]);
    printTable("The peak that each tool gives", rows);
  });
}
