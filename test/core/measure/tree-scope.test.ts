import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { measure, type Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { cpuOf, expectCpu, expectNeeded, MiB, phaseOf, requestMiB } from "../../harness/figures.js";
import { asNobody, publicInstallation, scratchFolder } from "../../harness/fixtures.js";
import { HOLD, Observer } from "../../harness/holding.js";
import { execute, Running, runCommand, summarize, summaryIn } from "../../harness/process.js";

const TOLERANCE = 0.1;

function inTree(...steps: string[]): Promise<Summary> {
  return summarize([workload, ...steps], "--scope", "tree");
}

/** For what only the background pass can see: the workload waits until the samples have reached `mebibytes`. */
function heldUntil(mebibytes: number, ...steps: string[]): Promise<Summary> {
  const stdin = new PassThrough();
  const onSamples = ({ neededBytes }: { neededBytes: Float64Array }) => {
    if ((neededBytes.at(-1) ?? 0) > mebibytes * MiB * (1 - TOLERANCE)) stdin.end();
  };
  return measure([workload, ...steps], { scope: "tree", stdin, onSamples, signal: AbortSignal.timeout(60_000) });
}

test("the ticks see a spike in a process that started after the watch", async () => {
  const running = new Running([workload, ...HOLD, "forks:1", "take:200", ...HOLD, "free", "join", "reap", ...HOLD]);
  const observer = new Observer({ pid: running.pid });
  await observer.release(running);
  await observer.release(running);
  await observer.sampled(running);
  expectNeeded(observer.summary(), 200, TOLERANCE);
});

test("growing to 200 MiB and exiting at once is 200", async () => {
  expectNeeded(await inTree("take:200", "exit"), 200, TOLERANCE);
});

test("shared memory is asked for once, beside forks that have had many faults, as a loader's workers have", async () => {
  const script = `
import mmap, os, signal
def fill(region): region[::4096] = bytes(len(region) // 4096)
heap, (ready, tell), forks = b"x" * (100 << 20), os.pipe(), []
for _ in range(3):
    forks.append(os.fork())
    if forks[-1] == 0:
        for _ in range(120): fill(mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE))
        os.write(tell, b"x")
        signal.pause()
    os.read(ready, 1)
shared = mmap.mmap(-1, 200 << 20)
fill(shared)
for _ in range(2):
    os.system("jobgauge-mark held")
    heap = heap, b"x" * (4 << 20)
for fork in forks: os.kill(fork, signal.SIGKILL)`;
  const summary = await summarize(["python3", "-c", script], "--scope", "tree");
  expectNeeded(summary, 315, TOLERANCE);
  expect(requestMiB(summary)).toBeLessThan(450);
});

test("four processes of 100 MiB are 400", async () => {
  expectNeeded(await inTree("forks:4", "take:100", "join", "mark:held", "reap"), 400, TOLERANCE);
});

test("five processes mapping one 200 MiB region are 200", async () => {
  expectNeeded(await inTree("share:200", "forks:4", "read", "join", "mark:held", "spin:300", "reap"), 200, TOLERANCE);
});

test("eight forks of a 200 MiB process are 200, and what it takes afterwards is added", async () => {
  const summary = await inTree(
    "take:200",
    "mark:forked",
    "forks:8",
    "read",
    "join",
    "spin:500",
    "reap",
    "mark:alone",
    "take:100",
    "mark:end",
  );
  expectNeeded(phaseOf(summary, "forked"), 200, TOLERANCE);
  expectNeeded(phaseOf(summary, "alone"), 300, TOLERANCE);
});

test("pages that forks have copied count once for each copy", async () => {
  expectNeeded(await heldUntil(300, "take:100", "forks:2", "rewrite", "join", "wait", "reap"), 300, TOLERANCE);
});

test("and so do those of forks that hide their memory", async () => {
  const { jobgauge, workload: theirs } = publicInstallation();
  const steps = ["hide", "take:100", "forks:2", "rewrite", "join", "spin:1000", "reap"];
  const command = [jobgauge, "run", "--scope", "tree", "--summary", "-", "--", theirs, ...steps];
  expectNeeded(summaryIn(await execute(process.getuid?.() === 0 ? asNobody(command) : command)), 300, TOLERANCE);
});

test("a process whose first thread has left is still followed", async () => {
  expectNeeded(await inTree("leave", "take:200", "spin:100", "mark:held"), 200, TOLERANCE);
});

test("a child of posix_spawn is not counted for its parent's memory", async () => {
  expectNeeded(await inTree("take:200", "spawn:1500"), 200, TOLERANCE);
});

test("nor is a child of vfork that is slow to go on", async () => {
  expectNeeded(await inTree("take:200", "vfork:1000"), 200, TOLERANCE);
});

test("page tables are needed", async () => {
  expectNeeded(await inTree("tables:60", "mark:held"), 60, TOLERANCE);
});

test("32 descriptors are enough for a tree of 13 processes", async () => {
  const command = runCommand([workload, "forks:12", "take:20", "join", "mark:held", "reap"], "--scope", "tree");
  const summary = summaryIn(await execute(["prlimit", "--nofile=32", ...command]));
  expectNeeded(summary, 240, TOLERANCE);
  expect(summary.request.guess).toBe(false);
});

test("there is no CPU time where children that nobody waits for may have used much of it", async () => {
  expect(await inTree("unwaited:100")).toMatchObject({
    cpu: { userSeconds: null },
    notes: expect.arrayContaining([expect.stringContaining("does not wait")]),
  });
});

test("files that may be in tmpfs make the request a guess that covers them", async () => {
  const summary = await inTree(`write:200:${join(scratchFolder("/dev/shm"), "file")}`, "mark:written");
  expect(summary.request).toMatchObject({ guess: true, reasons: [expect.stringContaining("tmpfs")] });
  expect(requestMiB(summary)).toBeGreaterThan(200);
});

test("separate shared regions add up", async () => {
  expectNeeded(await heldUntil(300, "forks:3", "share:100", "join", "wait", "reap"), 300, TOLERANCE);
});

test("a double-forked child of 150 MiB is counted, and so is its CPU", async () => {
  const summary = await inTree("daemon", "take:150", "spin:500", "join", "mark:held", "reap");
  expectNeeded(summary, 150, TOLERANCE);
  expect(cpuOf(summary)).toBeGreaterThanOrEqual(0.5);
});

test("40 children of 50 ms CPU each are 2.0 s", async () => {
  expectCpu(await inTree("forks:40", "spin:50", "join", "reap"), 2, TOLERANCE);
});

test("jobgauge's own processes are not part of the tree", async () => {
  const summary = await summarize(["sh", "-c", "jobgauge-mark idle"], "--scope", "tree");
  expectNeeded(summary, 0, 0);
  expect(cpuOf(summary)).toBeLessThan(0.03);
});

test("what a tree cannot see is unavailable, and a note says so", async () => {
  const summary = await inTree("mark:write", `write:20:${join(scratchFolder(), "file")}`);
  expect(summary).toMatchObject({
    source: { kind: "proc", scope: "tree" },
    memory: { peakChargedBytes: null, chargedExact: false, limited: null, limitBytes: null },
    oom: null,
    notes: [expect.stringMatching(/file cache.*tmpfs/)],
  });
  expect(phaseOf(summary, "write").io.writeBytes).toBeGreaterThanOrEqual(20 * MiB);
});
