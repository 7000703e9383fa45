// Clients that send too much, or nothing, to the socket of a running job.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { expect, onTestFinished, test } from "vitest";
import { MiB } from "../harness/figures.js";
import { Running, runCommand, sidecarOf, summaryIn } from "../harness/process.js";
import { client } from "./listening.js";

/** A job that sends a mark for each line of its input, and the sampler beside it. */
async function startJob() {
  const script = 'echo "$JOBGAUGE_SOCKET"; while read -r name; do jobgauge-mark "$name"; echo sent; done';
  const job = new Running(runCommand(["sh", "-c", script], "--quiet"));
  const [, path = ""] = await job.until(/(.+)\n/);
  const sampler = `/proc/${sidecarOf(job.pid)}`;
  return {
    job,
    path,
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

test("marks past the limit are refused and cost no memory, and the job ends as it would have", async () => {
  const { job, path, mark, samplerPeakBytes } = await startJob();
  const line = `end ${"x".repeat(512)}`;
  await mark("first");
  await flood(path, line, 100_000);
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
