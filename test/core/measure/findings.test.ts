// Each finding, on a real job that has the trouble and on one that has not. Those on CPUs are in the trials under Slurm.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { watch } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile } from "../../harness/cache.js";
import { version } from "../../harness/cgroups.js";
import { needsCgroups, scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { execute, runCommand, summarize, summaryIn } from "../../harness/process.js";

/** A run must be longer than 2 s to have findings. */
const FOR_A_WHILE = ["timeout", "3"];

test("a job waits for disks if it writes each block through, and not if it writes to memory", async () => {
  const findingsIn = async (folder: string) => {
    // With several writers, one is waiting however fast the disk is.
    const write = 'while :; do dd if=/dev/zero of="$0-$n" bs=4k count=5000 oflag=dsync status=none; done';
    const script = `for n in 1 2 3 4 5 6 7 8; do ${write} & done; wait`;
    return (await summarize([...FOR_A_WHILE, "sh", "-c", script, join(folder, "file")])).findings.join();
  };
  expect(await findingsIn(scratchFolder())).toContain("waited for disks");
  expect(await findingsIn(scratchFolder("/dev/shm"))).not.toContain("waited for disks");
});

test("the parent of a vfork is not waiting for disks", async () => {
  expect((await summarize([workload, "vfork:1000"], "--scope", "tree")).waits.ioSeconds).toBeLessThan(0.3);
});

test("a job waits for memory if its file does not fit in its limit, and not if it does", async (context) => {
  needsCgroups(context);
  const runIn = async (limit: string) =>
    summarize([...FOR_A_WHILE, workload, `pread:1000:${await dataFile("cold", 60)}`], "--memory-limit", limit);
  expect((await runIn("16M")).findings.join()).toContain("waited for memory");
  const roomy = await runIn("200M");
  expect(roomy.findings.join()).not.toContain("waited for memory");
  expect(roomy.waits.memorySeconds).toBeLessThan(0.1);
});

function onOneCpu(command: string[]): string[] {
  const [cpu = "0"] = /(?<=Cpus_allowed_list:\s+)\d+/.exec(readFileSync("/proc/self/status", "utf8")) ?? [];
  return ["taskset", "-c", cpu, ...command];
}

test.for([
  ["its first thread", []],
  ["another thread", ["leave"]],
] as const)(
  "a job that shares its only CPU with jobgauge is seen to wait for memory in %s",
  async ([, steps], context) => {
    needsCgroups(context);
    const job = [...FOR_A_WHILE, workload, ...steps, `pread:1000:${await dataFile("cold", 60)}`];
    const summary = summaryIn(await execute(onOneCpu(runCommand(job, "--memory-limit", "16M"))));
    expect(summary.findings.join()).toContain("waited for memory");
  },
);

// On v1 the quota is in a hierarchy that not every host mounts together with CPU time.
test.runIf(version === 2)("a quota holds a job back if it wants more, and not if it wants less", async (context) => {
  const parent = scratchCgroup(context);
  parent.write("cgroup.subtree_control", "+cpu");
  const findingsAt = async (microseconds: number) => {
    const job = parent.child(`${microseconds}`);
    job.write("cpu.max", `${microseconds} 100000`);
    const gauge = watch({ cgroup: job.memoryDir });
    await execute(job.enter([...FOR_A_WHILE, workload, "spin:60000"]));
    return (await gauge.stop()).findings.join();
  };
  expect(await findingsAt(30_000)).toContain("quota held the job back");
  expect(await findingsAt(200_000)).not.toContain("quota");
});
