// The CPU time of one pass of the memory policy over a large queue.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launcherPath } from "../src/base/package-files.js";
import { suspensionsFile } from "../src/rescue/pbs-policy/suspensions.js";
import { answer } from "../test/stand-ins/pbs/commands.js";
import { diagnoseOf, maximaOf, pbsnodesOf, qstatOf } from "../test/stand-ins/pbs/listings.js";
import {
  type Flavour,
  fakeJob,
  fakeWorld,
  isTorque,
  MB,
  suspensionsOf,
  type World,
} from "../test/stand-ins/pbs/world.js";
import { environment, reapedCpuSeconds } from "./processes.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";

const JOBS = 10_000;
const NODES = 500;
const ROUNDS = 5;

function worldOf(flavour: Flavour, suspended: number): World {
  const nodes = Array.from({ length: NODES }, (_, index) => ({ name: `node${index}`, totalMb: 65_536 }));
  const jobs = Array.from({ length: JOBS }, (_, number) =>
    fakeJob(number, { nodes: [`node${number % NODES}`], ...(number >= suspended && { state: "R", usedKb: 50 * MB }) }),
  );
  return fakeWorld(flavour, jobs, { nodes });
}

/** These commands print what was made beforehand, so that they add little to the figure. */
function installCommands(dir: string, world: World): void {
  const install = (name: string, script: string): void =>
    writeFileSync(join(dir, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const { stdout, stderr } = answer(world, "qstat", ["--version"]);
  writeFileSync(join(dir, "jobs"), qstatOf(world, world.jobs));
  writeFileSync(join(dir, "nodes"), isTorque(world) ? diagnoseOf(world, world.nodes) : pbsnodesOf(world));
  const fixed = { "--version": stdout + stderr, "-B": maximaOf(world, "-B"), "-Q": maximaOf(world, "-Q") };
  const cases = Object.entries(fixed).map(([flag, text]) => `[ "$1" = ${flag} ] && exec echo '${text}'\n`);
  install("qstat", `${cases.join("")}exec cat ${dir}/jobs`);
  for (const name of ["diagnose", "pbsnodes"]) install(name, `exec cat ${dir}/nodes`);
  for (const name of ["qalter", "qsig"]) install(name, "");
}

/** Throws unless it prints `expected` as many times as it should. */
function cpuSecondsOf(dir: string, [program = "", ...words]: string[], expected: string, times: number): number {
  const env = { ...environment, PATH: `${dir}:${process.env.PATH}` };
  const before = reapedCpuSeconds();
  const { stdout, stderr } = spawnSync(program, words, { env, encoding: "utf8", maxBuffer: Infinity });
  if (stdout.split(expected).length - 1 !== times) throw new Error(`${program} failed: ${stderr.slice(-500)}`);
  return reapedCpuSeconds() - before;
}

/** The least that a program would do: run qstat, and give all that it prints to a parser. */
function baselineOf(world: World): string[] {
  const listing = 'child_process.execFileSync("qstat", { encoding: "utf8", maxBuffer: Infinity })';
  const count = isTorque(world)
    ? `require("@rgrove/parse-xml").parseXml(${listing}).root.children.length`
    : `Object.keys(JSON.parse(${listing}).Jobs).length`;
  return [process.execPath, "--print", count];
}

async function rowFor(flavour: Flavour, suspended: number, options: string[]): Promise<string[]> {
  const dir = mkdtempSync("/var/tmp/jobgauge-bench-");
  try {
    const world = worldOf(flavour, suspended);
    installCommands(dir, world);
    const config = join(dir, "jobgauge.toml");
    writeFileSync(config, "[mail]\nsendmail = false\n");
    const newStateDir = (): string => {
      const stateDir = mkdtempSync(join(dir, "state-"));
      suspensionsFile(stateDir).write(suspensionsOf(world));
      return stateDir;
    };
    const command = [launcherPath, "pbs", "memory-policy", "--once", "--json", "--config", config, ...options];
    const results = await alternate(ROUNDS, {
      pass: () => cpuSecondsOf(dir, [...command, "--state-dir", newStateDir()], '"action":"resume"', suspended),
      baseline: () => cpuSecondsOf(dir, baselineOf(world), String(JOBS), 1),
    });
    const [pass = [], baseline = []] = results.map(([, seconds]) => seconds);
    const name = [`${flavour}, ${suspended} to resume`, ...options].join(" ");
    return [median(pass).toFixed(2), median(baseline).toFixed(2), formatRatio(pass, baseline), name];
  } finally {
    rmSync(dir, { recursive: true });
  }
}

async function policy(): Promise<void> {
  const rows = [["pass", "only parsing", "ratio", ""]];
  for (const flavour of ["torque-6.1", "openpbs"] as const) {
    rows.push(await rowFor(flavour, 0, []), await rowFor(flavour, 100, []), await rowFor(flavour, JOBS, ["--dry-run"]));
  }
  printTable(
    `CPU seconds for ${JOBS} jobs on ${NODES} nodes, with start-up and the stand-ins for PBS's commands`,
    rows,
  );
}

export const POLICY_BENCHMARKS: Record<string, () => Promise<void> | void> = { policy };
