// The power hook's periodic pass on a large Cray, and the RUR parser on a large file.
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { measure } from "../src/api/index.js";
import { launcherPath } from "../src/base/package-files.js";
import { formatBytes, formatSeconds } from "../src/base/units.js";
import { Site } from "../test/harness/power-site.js";
import { environment, reapedCpuSeconds } from "./processes.js";
import { inFolder } from "./recordings.js";
import { alternate, formatRatio, median, printTable } from "./rounds.js";

const ROUNDS = 5;
const JOBS = 1000;
const NIDS_PER_JOB = 10;
const JOULES_PER_ROUND = 72_000;

/** The CPU time is that of the program and of the children that it waited for. */
function cpuOf([program = "", ...words]: string[], input = "", env = {}): { seconds: number; output: string } {
  const before = reapedCpuSeconds();
  const output = execFileSync(program, words, { input, env: { ...environment, ...env }, maxBuffer: 2 ** 28 });
  return { seconds: reapedCpuSeconds() - before, output: output.toString() };
}

/** The least that a pass must do: read the event, the counters and the ledger, and write the ledger. */
const BARE_PASS = `
  const fs = require("fs"), [counters, ledger, copy] = process.argv.slice(1);
  for (const file of [0, counters]) JSON.parse(fs.readFileSync(file, "utf8"));
  fs.writeFileSync(copy, JSON.stringify(JSON.parse(fs.readFileSync(ledger, "utf8"))));`;

async function periodicPass(folder: string): Promise<void> {
  const nids = Array.from({ length: JOBS * NIDS_PER_JOB }, (_, nid) => nid);
  const site = new Site(folder, nids);
  for (let job = 0; job < JOBS; job++) {
    site.place(`${job}.sdb`, nids.slice(job * NIDS_PER_JOB, (job + 1) * NIDS_PER_JOB), { pcapNode: 300 });
  }
  await site.fire("periodic");

  // Each answer is made beforehand, so that none of the stand-in's work is counted.
  const [capmc = "", counters = "", calls = "", config = ""] = ["capmc", "counters", "calls", "toml"].map((name) =>
    join(folder, name),
  );
  writeFileSync(capmc, `#!/bin/sh\necho "$1" >>'${calls}'\nexec cat '${counters}'\n`, { mode: 0o755 });
  writeFileSync(config, `[cray]\ncapmc = "${capmc}"\n`);
  let usedJoules = 0;
  const pass = async (): Promise<number> => {
    site.cray.use(nids, JOULES_PER_ROUND);
    usedJoules += JOULES_PER_ROUND * NIDS_PER_JOB;
    writeFileSync(
      counters,
      (await site.cray.run(["get_node_energy_counter", "--nids", `0-${nids.length - 1}`])).stdout,
    );
    const hook = [launcherPath, "pbs", "hook", "--config", config];
    const { seconds, output } = cpuOf(hook, site.message("periodic"), { PBS_HOME: site.homeOf() });
    const right = output.split(`"energyKwh":${usedJoules / 3_600_000}}`).length - 1;
    if (right !== JOBS) throw new Error(`only ${right} jobs got the right figure`);
    return seconds;
  };
  const files = [counters, join(site.stateDirOf(), "ledger/ledger.json"), join(folder, "copy")];
  const results = await alternate(ROUNDS, {
    "jobgauge pbs hook": pass,
    "Node.js, only parsing and writing the same JSON": () =>
      cpuOf([process.execPath, "-e", BARE_PASS, ...files], site.message("periodic")).seconds,
  });
  const callsPerPass = (readFileSync(calls, "utf8").split("\n").length - 1) / ROUNDS;
  printTable(
    `A periodic pass over ${JOBS} capped jobs on ${nids.length} nids. Calls to capmc in each: ${callsPerPass}`,
    [
      ["cpu", "ratio", ""],
      ...results.map(([name, seconds]) => [
        formatSeconds(median(seconds)),
        formatRatio(seconds, results[1]?.[1] ?? []),
        name,
      ]),
    ],
  );
}

type Form = "syslog, json-list" | "syslog, json-dict" | "spool, json-list";

const FILES: [megabytes: number, Form][] = [
  [100, "syslog, json-list"],
  [25, "syslog, json-list"],
  [100, "syslog, json-dict"],
  [100, "spool, json-list"],
];

/** Gives the records of one application. */
function rurOf(apid: number, form: Form): string {
  const header = `2024-03-05T10:05:01.204518-06:00 c0-0c0s1n2 RUR 4410 p0-20240301t080000 [RUR@34] uid: 1500, apid: ${apid}, jobid: ${apid >> 3}.sdb, cmdname: /data/run/solver, plugin:`;
  const payload = (data: object): string =>
    form.endsWith("dict")
      ? JSON.stringify(data)
      : JSON.stringify(Object.entries(data).flat()).replaceAll('"', "'").replaceAll(",", ", ");
  const records = [
    `taskstats ${payload({ utime: 91 * apid, stime: 420_000, max_rss: 20_480, rchar: apid, wchar: 5100, "exitcode:signal": ["0:0"], core: 0 })}`,
    `energy ${payload({ energy_used: JOULES_PER_ROUND, nodes: 2, nodes_power_capped: 1, min_power_cap: 300, max_power_cap: 300 })}`,
    `memory ${payload({ current_freemem: 51_000_000, meminfo: { Slab: 98_000 }, "%_of_boot_mem": ["80.10", "80.05"] })}`,
    "timestamp APP_START 2024-03-05T10:00:00CST APP_STOP 2024-03-05T10:05:00CST",
  ];
  return records
    .map((record) => `${form.startsWith("spool") ? record.replace(" ", ` : ${apid} : `) : `${header} ${record}`}\n`)
    .join("");
}

/** Gives the joules in it. */
function writeRur(file: string, megabytes: number, form: Form): number {
  let apids = 0;
  do appendFileSync(file, Array.from({ length: 1000 }, () => rurOf(++apids, form)).join(""));
  while (statSync(file).size < megabytes * 1e6);
  return apids * JOULES_PER_ROUND;
}

/** This baseline checks nothing, and keeps no record. */
const BARE_SUM = `
  let joules = 0;
  require("readline").createInterface({ input: require("fs").createReadStream(process.argv[1]) })
    .on("line", (line) => (joules += Number(/energy_used\\D+(\\d+)/.exec(line)?.[1] ?? 0)))
    .on("close", () => console.log(joules));`;

async function rurParsing(folder: string): Promise<void> {
  const reading = (command: string[], file: string, joules: number) => async () => {
    let tail = "";
    const stdout = new Writable({
      write(chunk: Buffer, _, done) {
        tail = (tail + chunk.subarray(-200).toString()).slice(-200);
        done();
      },
    });
    const { wallSeconds, cpu, memory } = await measure([...command, file], { stdout, intervalMs: 5, env: environment });
    if (!tail.includes(`${joules}`)) throw new Error(`expected ${joules} J from ${file}, but got ${tail}`);
    const megabytes = statSync(file).size / 1e6;
    return {
      rate: megabytes / wallSeconds,
      cpuRate: megabytes / ((cpu.userSeconds ?? Number.NaN) + (cpu.systemSeconds ?? Number.NaN)),
      bytes: memory.peakNeededBytes,
    };
  };
  const entries: Record<string, ReturnType<typeof reading>> = {};
  for (const [megabytes, form] of FILES) {
    const name = `${megabytes} MB, ${form}`;
    const file = join(folder, name);
    const joules = writeRur(file, megabytes, form);
    const isFirst = Object.keys(entries).length === 0;
    if (isFirst) entries[`readline and a pattern, ${name}`] = reading([process.execPath, "-e", BARE_SUM], file, joules);
    entries[`jobgauge cray rur, ${name}`] = reading([launcherPath, "cray", "rur"], file, joules);
    if (isFirst) entries["the same with --json"] = reading([launcherPath, "cray", "rur", "--json"], file, joules);
  }
  const results = await alternate(ROUNDS, entries);
  const rates = results.map(([, each]) => each.map(({ rate }) => rate));
  printTable("Reading RUR, start-up included", [
    ["MB/s", "ratio", "MB per CPU second", "needed", ""],
    ...results.map(([name, each], index) => [
      median(rates[index] ?? []).toFixed(0),
      formatRatio(rates[index] ?? [], rates[0] ?? []),
      median(each.map(({ cpuRate }) => cpuRate)).toFixed(0),
      formatBytes(median(each.map(({ bytes }) => bytes))),
      name,
    ]),
  ]);
}

export const POWER_BENCHMARKS: Record<string, () => Promise<void> | void> = {
  "power-pass": () => inFolder(periodicPass),
  rur: () => inFolder(rurParsing),
};
