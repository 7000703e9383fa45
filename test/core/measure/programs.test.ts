// Programs that nobody has marked. Each is the workload under another name.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile, FILE_MIB } from "../../harness/cache.js";
import { cpuOf, expectMiB, MiB, phaseOf } from "../../harness/figures.js";
import { needsCgroups, needsProgram, needsRoot, scratchFolder } from "../../harness/fixtures.js";
import { execute, jobgauge, Running, runCommand, summarize, summaryIn } from "../../harness/process.js";

function programOf({ programs }: Summary, name: string) {
  const program = programs?.find((each) => each.name === name);
  if (!program) throw new Error(`there is no "${name}" in ${JSON.stringify(programs)}`);
  return program;
}

describe.for(["command", "tree"])("in the %s scope", (scope) => {
  async function runScript(script: string, ...before: string[]) {
    const folder = scratchFolder();
    for (const name of ["align", "order", "count"]) copyFileSync(workload, join(folder, name));
    writeFileSync(join(folder, "job.sh"), `PATH=$PATH:${folder}; cd ${folder}\n${script}\n`);
    const result = await execute([...before, ...runCommand(["sh", join(folder, "job.sh")], "--scope", scope)]);
    return { summary: summaryIn(result), table: result.stderr };
  }

  test("the halves of a pipe are apart, shared pages count once, and CPU time adds up", async (context) => {
    if (scope === "command") needsCgroups(context);
    const { summary, table } = await runScript(`
      align take:100 share:50 forks:2 read join spin:1000 reap | order take:30 spin:500 wait
      count take:10 spin:600 write:20:file
      i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i + 1)); done`);
    const [align, order, count] = ["align", "order", "count"].map((name) => programOf(summary, name));
    expectMiB(align?.peakNeededBytes, 150, 0.05);
    expectMiB(order?.peakNeededBytes, 30, 0.05);
    expectMiB(count?.peakNeededBytes, 10, 0.05);
    expect(align?.processes).toBe(3);
    expect(count?.atJobPeakBytes).toBe(0);
    expectMiB(count?.io.writeBytes, 20);
    expect(order?.cpuSeconds).toBeGreaterThan(0.48);
    expect(order?.cpuSeconds).toBeLessThan((align?.cpuSeconds ?? 0) - 0.3);
    expect(summary.programs?.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0)).toBeCloseTo(cpuOf(summary), 0.7);
    expect(summary.programs?.map(({ name }) => name)).not.toContain("jobgauge");
    expect(table).toMatch(/at peak +program\n.* align ×3\n/);
  });

  test("reads through FUSE, which the kernel does not count, are told from those of a pipe", async (context) => {
    if (scope === "command") needsCgroups(context);
    needsRoot(context);
    const [bindfs, behind, mounted] = [needsProgram(context, "bindfs"), scratchFolder(), scratchFolder()];
    writeFileSync(join(behind, "input"), Buffer.alloc(40 * MiB));
    // A mark is a look at the processes, so each reader is seen in the middle of its work however busy the host is.
    const reader = (next: string) => `{ head -c 20M; jobgauge-mark ${next}; } >/dev/null`;
    const script = `jobgauge-mark local; cat ${behind}/input | ${reader("between")}
      jobgauge-mark stream; cat ${mounted}/input | ${reader("between")}
      jobgauge-mark pread; sh -c 'echo $$; exec align pread:1:${mounted}/input say:done spin:60000' 3<${mounted}/input </dev/null |
        { read id; read word; jobgauge-mark after; kill $id; }`;
    const mount = `${bindfs} ${behind} ${mounted} && "$@"; umount ${mounted}`;
    const { summary } = await runScript(script, "unshare", "--mount", "sh", "-c", mount, "sh");
    expectMiB(phaseOf(summary, "local").io.readBytes, 0);
    expectMiB(phaseOf(summary, "stream").io.readBytes, 20);
    expectMiB(phaseOf(summary, "pread").io.readBytes, 40);
  });

  test("threads that share one CPU are found waiting, and a phase has its own reads", async (context) => {
    if (scope === "command") needsCgroups(context);
    const script = `jobgauge-mark read; cat ${await dataFile("cold")} >/dev/null
      jobgauge-mark crowd; taskset -c 0 align forks:3 spin:800 join reap`;
    const { summary } = await runScript(script);
    expectMiB(phaseOf(summary, "read").io.readBytes, FILE_MIB, 0.05);
    expectMiB(phaseOf(summary, "crowd").io.readBytes, 0);
    expect(phaseOf(summary, "crowd").waits.cpuSeconds).toBeGreaterThan(1.5);
    expect(summary.findings.join()).toContain("waited for a CPU");
  });
});

test("watch shows memory and programs on a terminal as they run, and then the table", async (context) => {
  const job = new Running([workload, "take:80", "say:ready", "wait"]);
  await job.until("ready");
  const watching = [needsProgram(context, "script"), "-qfec", `${jobgauge} watch --pid ${job.pid}`, "/dev/null"];
  const terminal = new Running(watching, { env: { ...process.env, TERM: "xterm", NO_COLOR: "1" } });
  await terminal.until(/needed +[█░]{30} +8\d\.\d MiB, peak[^]*? 8\d\.\d MiB +workload/);
  await job.finish();
  // The view is rubbed out before the table is printed.
  const { stdout } = await terminal.finished;
  expect(stdout.split("\u001b[J").at(-1)).toMatch(/^.{5}jobgauge: process \d+.* total/s);
});

test("brief programs that start in a long rest are seen, and so is a file that one maps on a warm node", async (context) => {
  needsCgroups(context);
  // At this age of the job, the routine looks at its processes are far apart. The second program moves no memory.
  const script = `sleep 9; tail --pid=$$ -f /dev/null & sleep 0.3; kill $!; ${workload} map:"$0" probe:200000 spin:300`;
  const summary = await summarize(["sh", "-c", script, await dataFile("warm")]);
  expect(summary.sampling.restedSeconds).toBeGreaterThan(5);
  expect(programOf(summary, "tail").wallSeconds).toBeGreaterThan(0.2);
  expect(programOf(summary, "tail").wallSeconds).toBeLessThan(summary.wallSeconds - 9.2);
  expect(programOf(summary, "sleep").wallSeconds).toBeGreaterThan(9.2);
  expectMiB(summary.memory.peakWorkingFileBytes, FILE_MIB, 0.05);
});
