// Clients that send too much, or nothing, to the socket of a running job.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { expect, onTestFinished, test } from "vitest";
import { MiB } from "../../../harness/figures.js";
import { scratchFolder } from "../../../harness/fixtures.js";
import { execute, jobgauge, Running, runCommand, sidecarOf, stateOf, summaryIn } from "../../../harness/process.js";
import { client } from "./listening.js";

/** A job that sends a mark for each line of its input, and the sampler beside it. */
async function startJob(...options: string[]) {
  const script = 'echo "$JOBGAUGE_SOCKET"; while read -r name; do jobgauge-mark "$name"; echo sent; done';
  const job = new Running(runCommand(["sh", "-c", script], "--quiet", ...options));
  const [, path = ""] = await job.until(/(.+)\n/);
  const samplerPid = sidecarOf(job.pid);
  const sampler = `/proc/${samplerPid}`;
  return {
    job,
    path,
    samplerPid,
    mark: (name: string) => {
      job.type(`${name}\n`);
      return job.until("sent\n");
    },
    samplerPeakBytes: () => 1024 * Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`${sampler}/status`, "utf8"))?.[1]),
    samplerDescriptors: () => readdirSync(`${sampler}/fd`).length,
  };
}

function* repeated(line: string, count: number): Generator<Buffer> {
  const thousand = Buffer.from(`${line}\n`.repeat(1000));
  for (let sent = 0; sent < count; sent += 1000) yield thousand;
}

/** It reads no answer meanwhile, and settles when the server has dealt with every line. */
async function flood(path: string, line: string, count: number): Promise<void> {
  const socket = connect(path);
  onTestFinished(() => void socket.destroy());
  await pipeline(Readable.from(repeated(line, count)), socket);
  if (!socket.closed) await once(socket.resume(), "close");
}

/** Settles once the main thread has been at rest, has woken for a batch, and is at rest again. */
async function takesNextBatch(pid: number): Promise<void> {
  const runTime = (): string => readFileSync(`/proc/${pid}/schedstat`, "utf8");
  let seen = "";
  const hasRested = (): boolean => {
    const before = seen;
    seen = runTime();
    return seen === before && stateOf(pid) === "S";
  };
  await expect.poll(hasRested, { interval: 200 }).toBe(true);
  await expect.poll(runTime).not.toBe(seen);
  await expect.poll(hasRested, { interval: 200 }).toBe(true);
}

test("marks past the limit are refused and cost no memory, and the job ends as it would have", async () => {
  const { job, path, mark, samplerPid, samplerPeakBytes } = await startJob();
  const line = `end ${"x".repeat(512)}`;
  await mark("first");
  await flood(path, line, 100_000);
  // A mark is answered before JavaScript has it, and those still on their way are not past the limit.
  await takesNextBatch(samplerPid);
  const atLimit = samplerPeakBytes();
  expect(atLimit).toBeLessThan(300 * MiB);

  // If they were kept, their names alone would come to 244 MiB.
  await flood(path, line, 500_000);
  expect(samplerPeakBytes() - atLimit).toBeLessThan(64 * MiB);

  await mark("late");
  const result = await job.finish();
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("100000 marks already") });
  const summary = summaryIn(result);
  expect(summary.phases.map((phase) => phase.name)).toEqual(["first"]);
  expect(summary.notes).toContainEqual(expect.stringContaining("Refused 500,002 marks"));
});

test("a burst of marks that outruns the disk is recorded whole", async () => {
  const recording = join(scratchFolder(), "job.jgr");
  const { job, path, mark } = await startJob("--record", recording);
  // Their names come to 48 MiB, and a recording stops when 16 MiB of anything else is waiting.
  await flood(path, `end ${"x".repeat(512)}`, 99_000);
  await mark("last");
  expect(await job.finish()).toMatchObject({ code: 0, stderr: "" });
  const replayed = JSON.parse((await execute([jobgauge, "report", recording, "--format", "json"])).stdout);
  expect(replayed).toMatchObject({ complete: true, phases: [{ name: "last" }] });
});

test.for(["nonsense", "peaks"])("the job's marks are taken, and it ends, amid an endless flood of %s", async (line) => {
  const { job, path, mark } = await startJob();
  const { socket, answer } = await client(path);
  socket.write("end nothing\n");
  await answer();
  const flooding = pipeline(Readable.from(repeated(line, Infinity)), socket).catch(() => {});
  await answer();

  const names = Array.from({ length: 20 }, (_, index) => `phase ${index}`);
  for (const name of names) await mark(name);
  const result = await job.finish();
  await flooding;
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect(summaryIn(result).phases.map((phase) => phase.name)).toEqual(names);
});

test("clients that never finish a line are dropped, oldest first, so that they cost a bounded amount", async () => {
  const { job, path, mark, samplerPeakBytes, samplerDescriptors } = await startJob();
  const [bytesBefore, descriptorsBefore] = [samplerPeakBytes(), samplerDescriptors()];
  // If all were kept, their unfinished lines would come to 31 MiB.
  const total = 8000;
  let dropped = 0;
  for (let count = 1; count <= total; count++) {
    const socket = connect(path).on("error", () => {});
    onTestFinished(() => void socket.destroy());
    await once(socket, "connect");
    socket.resume().on("close", () => dropped++);
    socket.write("x".repeat(4095));
    if (count % 100 === 0) await mark("served");
  }
  await expect.poll(() => dropped).toBeGreaterThanOrEqual(total - 512);
  expect(samplerDescriptors() - descriptorsBefore).toBeLessThan(512 + 16);
  expect(samplerPeakBytes() - bytesBefore).toBeLessThan(16 * MiB);

  const result = await job.finish();
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect(summaryIn(result).phases).toHaveLength(total / 100);
});
