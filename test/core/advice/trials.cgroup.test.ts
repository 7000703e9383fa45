// Each trial sizes a job, and runs it again with a cold cache and exactly its request as the limit.
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { expectNeeded, MiB } from "../../harness/figures.js";
import { needsCgroups, scratchFolder } from "../../harness/fixtures.js";
import { execute, runCommand, summaryIn } from "../../harness/process.js";

const FILE_MIB = 120;
/** The processes of a young job are looked at five times a second, and at a mark. */
const LINGER = ["spin:300", "mark:done"];

async function dropFromCache(file: string): Promise<void> {
  expect(await execute(["dd", `if=${file}`, "iflag=nocache", "count=0"])).toMatchObject({ code: 0 });
}

/** The file is in the cache, and is billed to the test and not to the job. */
async function warmFile(): Promise<string> {
  const file = join(scratchFolder(), "data");
  expect(await execute([workload, `cache:${FILE_MIB}:${file}`])).toMatchObject({ code: 0 });
  return file;
}

async function coldFile(): Promise<string> {
  const file = await warmFile();
  await dropFromCache(file);
  return file;
}

async function run(command: string[], ...options: string[]): Promise<Summary> {
  return summaryIn(await execute(runCommand(command, ...options)));
}

async function expectHolds(command: string[], { request }: Summary, file?: string): Promise<void> {
  if (file) await dropFromCache(file);
  const again = await run(command, "--memory-limit", String(request.memoryBytes));
  expect(again).toMatchObject({ exit: { code: 0 }, oom: { kills: 0 } });
  expect(again.io.readBytes).toBeLessThan(1.5 * FILE_MIB * MiB);
}

test.for([
  ["cold", coldFile, "command"],
  ["warm", warmFile, "command"],
  ["warm", warmFile, "tree"],
] as const)("a mapped index is covered, from a %s cache (%#)", async ([, makeFile, scope], context) => {
  needsCgroups(context);
  const file = await makeFile();
  const command = [workload, `map:${file}`, "probe:1000000", ...LINGER];
  const summary = await run(command, "--scope", scope);
  expectNeeded(summary, 0);
  expect(summary.request.memoryBytes / MiB).toBeGreaterThan(FILE_MIB);
  expect(summary.request.memoryBytes / MiB).toBeLessThan(1.5 * FILE_MIB);
  await expectHolds(command, summary, file);
});

test("a file that is read many times over is covered", async (context) => {
  needsCgroups(context);
  const file = await coldFile();
  const command = [workload, `pread:8:${file}`, ...LINGER];
  const summary = await run(command);
  expect(summary.request.memoryBytes / MiB).toBeGreaterThan(FILE_MIB);
  await expectHolds(command, summary, file);
});

test("a file that is read twice, or copied, is not", async (context) => {
  needsCgroups(context);
  const file = await coldFile();
  const copy = ["cp", file, `${file}.copy`];
  expect((await run(["cksum", file, file])).request.memoryBytes / MiB).toBeLessThanOrEqual(72);
  await dropFromCache(file);
  const summary = await run(copy);
  expect(summary.request.memoryBytes / MiB).toBeLessThanOrEqual(72);
  await expectHolds(copy, summary, file);
});

test("a locked file is needed, and counts once", async (context) => {
  needsCgroups(context);
  const file = await coldFile();
  const command = [workload, `lock:${file}`, ...LINGER];
  const summary = await run(command);
  expectNeeded(summary, FILE_MIB);
  expect(summary.request.memoryBytes / MiB).toBeLessThan(1.7 * FILE_MIB);
  await expectHolds(command, summary, file);
});

test.for(["tables:60", "threads:1500"])("the kernel's memory for %s is needed", async (step, context) => {
  needsCgroups(context);
  const command = [workload, step, ...LINGER];
  const summary = await run(command);
  expect(summary.memory.peakNeededBytes / MiB).toBeGreaterThan(40);
  await expectHolds(command, summary);
});

test("the dentries of names that were looked up are not needed", async (context) => {
  needsCgroups(context);
  const script = `cd ${scratchFolder()}; i=0; while [ $i -lt 100000 ]; do [ -e $i ]; i=$((i + 1)); done`;
  const { memory } = await run(["sh", "-c", script]);
  expect((memory.peakChargedBytes ?? 0) / MiB).toBeGreaterThan(10);
  expect(memory.peakNeededBytes / MiB).toBeLessThan(5);
});

test("a job that crawls for want of cache is told more than it had", async (context) => {
  needsCgroups(context);
  const { request } = await run([workload, `pread:5:${await coldFile()}`], "--memory-limit", "24M");
  expect(request).toMatchObject({
    guess: true,
    reasons: expect.arrayContaining([expect.stringContaining("short of room")]),
  });
  expect(request.memoryBytes).toBeGreaterThanOrEqual(48 * MiB);
});

test("a peak that no sample saw is covered", async (context) => {
  needsCgroups(context);
  const command = [workload, "take:200", "free"];
  const summary = await run(command, "--interval", "1h");
  expect(summary).toMatchObject({ request: { guess: true } });
  await expectHolds(command, summary);
});
