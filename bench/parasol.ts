// What the Parasol driver adds to the hub's own cost. It uses the real Parasol if that is on PATH.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openDriver } from "../src/api/parasol.js";
import { launcherPath } from "../src/base/package-files.js";
import { Cluster, parasolOnPath, realParasol, STAND_IN } from "../test/parasol/cluster.js";
import { cpuSecondsOf, environment } from "./processes.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";

const CPUS = 4;
const SHORT_JOBS = 1000;
const ROUNDS = 5;
const MOST_TRIES = 5;
const IDLE_JOBS = 1000;
const IDLE_SECONDS = 60;
const STOPPED_JOBS = 1000;
const OTHER_JOBS = 24;

function start(cluster: Cluster, [program = "", ...words]: string[], signal?: AbortSignal) {
  const env = { ...environment, PATH: `${cluster.bin}:${process.env.PATH}` };
  return spawn(program, words, {
    cwd: cluster.folder,
    env,
    signal,
    killSignal: "SIGKILL",
    stdio: ["ignore", "ignore", "inherit"],
  });
}

async function finish(cluster: Cluster, command: string[], signal: AbortSignal): Promise<void> {
  const [code] = await once(start(cluster, command, signal), "exit");
  if (code !== 0) throw new Error(`${command.join(" ")} exited ${code}`);
}

function newFolder(cluster: Cluster): string {
  return mkdtempSync(join(cluster.folder, "batch-"));
}

function listCommand(cluster: Cluster, command: string, count: number): string[] {
  const dir = newFolder(cluster);
  writeFileSync(`${dir}.txt`, `${command}\n`.repeat(count));
  return [launcherPath, "parasol", "run", `${dir}.txt`, "--dir", dir];
}

async function secondsFor(work: () => Promise<void>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** The time runs until the last result is in. Pings spare it the hub's wait of up to 15 s, which would flatter the driver. */
async function bareLoop(cluster: Cluster, signal: AbortSignal): Promise<void> {
  const results = join(newFolder(cluster), "results");
  const add = `parasol -results=${results} add job true || exit; [ $((n % 100)) != 1 ] || parasol ping`;
  await finish(
    cluster,
    ["sh", "-c", `exec 2>&1; for n in $(seq ${SHORT_JOBS}); do ${add}; done; parasol ping`],
    signal,
  );
  while (!existsSync(results) || readFileSync(results, "utf8").split("\n").length <= SHORT_JOBS)
    await sleep(20, undefined, { signal });
}

async function nodeDies(cluster: Cluster, signal: AbortSignal): Promise<null> {
  do await sleep(3000, undefined, { signal });
  while (/^Nodes dead: 0$/m.test(await cluster.parasol("status")));
  return null;
}

/** The real hub sometimes takes a node that is this busy for dead, and looks again only after 20 minutes. */
async function secondsOnLiveNode(cluster: Cluster, work: (signal: AbortSignal) => Promise<void>): Promise<number> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const stop = new AbortController();
    const seconds = await Promise.race([secondsFor(() => work(stop.signal)), nodeDies(cluster, stop.signal)]);
    stop.abort();
    if (seconds !== null) return seconds;
    console.log("The hub took its node for dead. Restarting both, and timing that run again.");
    await cluster.crash();
    await cluster.start();
  }
  throw new Error(`the hub took its node for dead ${MOST_TRIES} times in a row`);
}

async function shortJobs(cluster: Cluster, hub: string): Promise<void> {
  const [[, bare] = ["", []], [, ours] = ["", []]] = await alternate(ROUNDS, {
    bare: () => secondsOnLiveNode(cluster, (signal) => bareLoop(cluster, signal)),
    ours: () =>
      secondsOnLiveNode(cluster, (signal) => finish(cluster, listCommand(cluster, "true", SHORT_JOBS), signal)),
  });
  printTable(`${SHORT_JOBS} jobs of \`true\` on ${hub}, median of ${ROUNDS} rounds`, [
    ["bare loop", "jobgauge parasol run", "ratio"],
    [`${median(bare).toFixed(2)} s`, `${median(ours).toFixed(2)} s`, formatRatio(ours, bare)],
  ]);
}

/** The CPU time includes the clients that the process has run, which are counted to 10 ms. */
function driverCpuSeconds(pid = 0): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ");
  return cpuSecondsOf({ pid }) + (Number(fields[13]) + Number(fields[14])) / 100;
}

async function idle(cluster: Cluster, hub: string): Promise<void> {
  const driver = start(cluster, listCommand(cluster, "sleep 600", IDLE_JOBS));
  try {
    while ((await cluster.listed()).length < IDLE_JOBS && driver.exitCode === null) await sleep(500);
    // Its polling slows down over 5 s, and V8 then tidies its heap.
    await sleep(20_000);
    const before = driverCpuSeconds(driver.pid);
    await sleep(IDLE_SECONDS * 1000);
    const share = (driverCpuSeconds(driver.pid) - before) / IDLE_SECONDS;
    printTable(`A driver that waits for ${IDLE_JOBS} jobs on ${hub}, over ${IDLE_SECONDS} s`, [
      ["share of a core"],
      [`${(share * 100).toFixed(2)}%`],
    ]);
  } finally {
    driver.kill("SIGKILL");
  }
}

/** Stops a batch that fills the node, while the jobs of another batch wait behind it. */
async function stopOnce(cluster: Cluster): Promise<{ seconds: number; othersRan: number }> {
  const driver = start(cluster, listCommand(cluster, "sleep 600", STOPPED_JOBS));
  while ((await cluster.listed()).length < STOPPED_JOBS && driver.exitCode === null) await sleep(500);
  const others = newFolder(cluster);
  for (let job = 0; job < OTHER_JOBS; job++) {
    await cluster.parasol(`-results=${others}.results`, "add", "job", `touch ${others}/${job}`);
  }
  await cluster.parasol("ping");
  const seconds = await secondsFor(async () => {
    driver.kill("SIGINT");
    await once(driver, "exit");
  });
  // A job that the node has dropped stays listed for ten minutes, so the wait is bounded.
  for (let waits = 0; waits < 20 && (await cluster.listed()).length > 0; waits++) {
    await cluster.parasol("ping");
    await sleep(250);
  }
  return { seconds, othersRan: readdirSync(others).length };
}

async function stopping(cluster: Cluster, hub: string): Promise<void> {
  const rows = [["time to stop", "other jobs that ran", "dead nodes"]];
  for (let round = 0; round < ROUNDS; round++) {
    const { seconds, othersRan } = await stopOnce(cluster);
    const [dead = ""] = /(?<=Nodes dead: ).*/.exec(await cluster.parasol("status")) ?? [];
    rows.push([`${seconds.toFixed(2)} s`, `${othersRan} of ${OTHER_JOBS}`, dead]);
    await cluster.crash();
    await cluster.start();
  }
  printTable(`Ctrl-C with ${STOPPED_JOBS} jobs on ${hub}`, rows);
}

/** The files are written here, as the wrappers and the hub would write them. Only the driver's time is counted. */
async function follow(cluster: Cluster, count: number): Promise<{ seconds: number; cpuSeconds: number }> {
  const dir = newFolder(cluster);
  const driver = await openDriver({ dir, program: cluster.program, maxCpus: 1 });
  const run = join(dir, readdirSync(dir).find((name) => name.startsWith("run-")) ?? "");
  // It takes the only CPU, so the others never reach the hub.
  const first = await driver.submit({ command: "sleep 600" });
  for (let job = 0; job < count; job++) await driver.submit({ command: "true" });
  let [seconds, cpuSeconds] = [0, 0];
  for (let from = 2; from < count + 2; from += 1000) {
    const attempts = Array.from({ length: 1000 }, (_, index) => `${from + index}.1`);
    const line = (attempt: string): string => `0 n1 1 sh 0 0 1 1 1 me /tmp/e '/bin/sh ${run}/wrapper.sh ${attempt}'\n`;
    for (const attempt of attempts) writeFileSync(join(run, "ended", attempt), "host=n1 startMs=1 endMs=2 status=0\n");
    appendFileSync(join(run, "hub", "other.results"), attempts.map(line).join(""));
    const before = process.cpuUsage();
    seconds += await secondsFor(async () => {
      for (const _ of attempts) await driver.next();
    });
    const { user, system } = process.cpuUsage(before);
    cpuSeconds += (user + system) / 1e6;
  }
  if ((await driver.issued()).length !== 1) throw new Error("some results were not reported");
  await driver.kill([first]);
  await driver.close();
  return { seconds, cpuSeconds };
}

async function manyResults(cluster: Cluster): Promise<void> {
  const rows = [["results", "time", "each", "cpu for each"]];
  for (const count of [25_000, 50_000, 100_000]) {
    const { seconds, cpuSeconds } = await follow(cluster, count);
    const each = (total: number): string => `${Math.round((total / count) * 1e6)} µs`;
    rows.push([String(count), `${seconds.toFixed(2)} s`, each(seconds), each(cpuSeconds)]);
  }
  printTable("Following results that come 1000 at a time, written by the benchmark", rows);
}

function onCluster(name: string, measure: (cluster: Cluster, hub: string) => Promise<void>): () => Promise<void> {
  return async () => {
    const real = parasolOnPath() !== undefined;
    if (real && process.env.SANDBOX === undefined) {
      const sandbox = join(import.meta.dirname, "../../test/harness/sandbox");
      execFileSync(sandbox, [process.execPath, process.argv[1] ?? "", name], { stdio: "inherit" });
      return;
    }
    const cluster = new Cluster(real ? realParasol() : STAND_IN, CPUS);
    try {
      await cluster.start();
      const [version] = /(?<=Version: ).*/.exec(await cluster.parasol("status")) ?? [];
      await measure(cluster, `${real ? `the real Parasol ${version}` : "the stand-in hub"} with ${CPUS} CPUs`);
    } finally {
      await cluster.remove();
    }
  };
}

export const PARASOL_BENCHMARKS = Object.fromEntries(
  Object.entries({
    "parasol-short": shortJobs,
    "parasol-idle": idle,
    "parasol-stop": stopping,
    "parasol-results": manyResults,
  }).map(([name, measure]) => [name, onCluster(name, measure)]),
);
