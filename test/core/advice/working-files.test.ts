// The files that a job keeps using. They are found through /proc, so that the guest would add nothing.
import { join } from "node:path";
import { expect, test } from "vitest";
import { watch } from "../../../src/api/index.js";
import { TestNode } from "../../harness/agent.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile, dataFolder, FILE_MIB } from "../../harness/cache.js";
import { expectNeeded, MiB, phaseOf, requestMiB } from "../../harness/figures.js";
import { needsCgroups, needsProgram, scratchFolder } from "../../harness/fixtures.js";
import { execute, Running, summarize } from "../../harness/process.js";

test.for([
  ["a mapped index", (file: string) => [`map:${file}`, "probe:1000000", "spin:300", "mark:done"]],
  ["a file that is read many times over", (file: string) => [`pread:80:${file}`]],
] as const)("a tree's request covers %s", async ([, steps]) => {
  const summary = await summarize([workload, ...steps(await dataFile("warm"))], "--scope", "tree");
  expectNeeded(summary, 0);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.5 * FILE_MIB);
});

test("a warm file that is mapped between two samples, by a process that then ends, is in the request", async () => {
  const summary = await summarize([workload, `map:${await dataFile("warm")}`, "probe:200000"], "--interval", "30s");
  expect(summary.request).toMatchObject({
    guess: false,
    reasons: [expect.stringContaining("For a moment one process")],
  });
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.5 * FILE_MIB);
});

test("a watch finds such a mapping in a process that lives on, but not one from before it began", async () => {
  const mapping = [`map:${await dataFile("warm")}`, "probe:200000", "free"];
  const job = new Running([workload, "say:ready", "wait", ...mapping, "say:done", "wait"]);
  await job.until("ready");
  const during = watch({ pid: job.pid, intervalMs: 30_000 });
  job.type("\n");
  await job.until("done");
  expect(requestMiB(await during.stop())).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(await watch({ pid: job.pid }).stop())).toBeLessThanOrEqual(32);
});

test("such a mapping is put on top of a larger process that was there all the while", async () => {
  const mapping = [`map:${await dataFile("warm")}`, "probe:200000", "free"];
  const job = new Running([
    workload,
    "forks:1",
    "take:200",
    "join",
    "say:ready",
    "wait",
    ...mapping,
    "say:done",
    "wait",
  ]);
  await job.until("ready");
  const during = watch({ pid: job.pid, intervalMs: 30_000 });
  job.type("\n");
  await job.until("done");
  expect(requestMiB(await during.stop())).toBeGreaterThan(200 + FILE_MIB);
});

test("a job that streams a warm file gets the room for read-ahead that it will want on a cold node", async () => {
  expect(requestMiB(await summarize(["cksum", await dataFile("warm", 200)]))).toBeGreaterThanOrEqual(64);
});

test("a warm file that is opened anew for each pass is a working file", async () => {
  const pass = `${workload} pread:1:"$0" spin:200 3<"$0"; cat "$1" >/dev/null; ${workload} spin:200 3<"$1"`;
  const files = [await dataFile("warm"), await dataFile("warm", 16)];
  const summary = await summarize(["sh", "-c", `for _ in 1 2 3 4 5 6 7; do ${pass}; done`, ...files]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
});

/** Reads `passes` times the first 40 MiB of a file in pieces of 4 KiB, slowly enough to be seen at it. */
function readingPages(file: string, passes: number, call: string): string[] {
  const program = `import os, random, sys, time
file = os.open(sys.argv[1], os.O_RDONLY)
for turn in range(${passes} * 10240):
    ${call}
    if turn % 400 == 0: time.sleep(0.02)`;
  return ["python3", "-c", program, file];
}

test.for([4096, 32])(
  "the part of a warm database that is looked up again and again counts, in reads of %i bytes",
  async (size) => {
    const lookups = readingPages(await dataFile("warm"), 5, `os.pread(file, ${size}, 4096 * random.randrange(10240))`);
    expect((await summarize(lookups)).memory.peakWorkingFileBytes).toBeGreaterThan(40 * MiB);
  },
);

test("so is the warm part of one whose first lookups were cold", async () => {
  const file = await dataFile("warm");
  await execute(["dd", `if=${file}`, "of=/dev/null", "iflag=nocache", "bs=1M", "count=20"]);
  const call = "os.pread(file, 4096, 4096 * random.randrange(5120 if turn < 5120 else 15360))";
  expect((await summarize(readingPages(file, 7, call))).memory.peakWorkingFileBytes).toBeGreaterThan(60 * MiB);
});

test("tiny lookups count in the workers of a pool, which have pipes", async () => {
  const program = `import multiprocessing, os, random, sys, time
file = os.open(sys.argv[1], os.O_RDONLY)
def look_up(task):
    for _ in range(1000): os.pread(file, 32, 4096 * random.randrange(10240))
    time.sleep(0.02)
with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(look_up, range(100))`;
  const { memory } = await summarize(["python3", "-c", program, await dataFile("warm")]);
  expect(memory.peakWorkingFileBytes).toBeGreaterThan(40 * MiB);
});

/** Reads `count` pieces of 256 KiB by position, and begins again after `pieces` of them. */
function readingChunks(file: string, pieces: number, count: number): string[] {
  const program = `import os, sys, time
file = os.open(sys.argv[1], os.O_RDONLY)
for turn in range(${count}):
    os.pread(file, 1 << 18, turn % ${pieces} << 18)
    time.sleep(0.002)`;
  return ["python3", "-c", program, file];
}

test("a part of a warm file that is read again in large pieces counts", async () => {
  const { memory } = await summarize(readingChunks(await dataFile("warm", 400), 160, 800));
  expect(memory.peakWorkingFileBytes).toBeGreaterThan(40 * MiB);
  expect(memory.peakWorkingFileBytes).toBeLessThan(100 * MiB);
});

test.for([1, 2])("%i whole passes over a warm file in such pieces do not", async (passes) => {
  const { memory } = await summarize(readingChunks(await dataFile("warm"), 4 * FILE_MIB, passes * 4 * FILE_MIB));
  expect(memory.peakWorkingFileBytes).toBeLessThan(15 * MiB);
});

test("many small files that are held open and looked up all count", async () => {
  const program = `import glob, os, random, sys, time
files = [os.open(path, os.O_RDONLY) for path in glob.glob(sys.argv[1] + "/*")]
for turn in range(400000):
    os.pread(random.choice(files), 4096, 4096 * random.randrange(150))
    if turn % 4000 == 0: time.sleep(0.02)`;
  const summary = await summarize(["python3", "-c", program, await dataFolder(200)]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.6 * FILE_MIB);
});

test("an index that each command of a loop loads in a moment is a working file", async () => {
  const script = `for i in $(seq 12); do ${workload} pread:1:"$0" rest:600; done`;
  const summary = await summarize(["sh", "-c", script, await dataFile("warm")]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.6 * FILE_MIB);
});

test("a file of which each command reads another part is not", async () => {
  const script =
    'for i in $(seq 0 11); do dd if="$0" bs=64k skip=$((160 * i)) count=160 status=none | gzip -1 | wc; done';
  const { memory } = await summarize(["sh", "-c", `${script} >/dev/null`, await dataFile("warm")]);
  expect(memory.peakWorkingFileBytes).toBeLessThan(0.5 * FILE_MIB * MiB);
});

test("lookups are not hidden by as much output that nothing reads back", async () => {
  const call = "os.write(2, os.pread(file, 4096, 4096 * random.randrange(10240)))";
  const lookups = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", ...readingPages(await dataFile("warm"), 5, call)];
  expect((await summarize(lookups)).memory.peakWorkingFileBytes).toBeGreaterThan(40 * MiB);
});

test.for([
  ["reads through io_uring", "warm", "--ioengine=io_uring --rw=randread"],
  ["large reads through io_uring", "cold", "--ioengine=io_uring --rw=read --bs=1M"],
  ["large reads through io_uring", "warm", "--ioengine=io_uring --rw=read --bs=1M"],
  ["reads through Linux AIO", "warm", "--ioengine=libaio --rw=randread"],
  ["reads among as many writes", "warm", "--rw=randrw"],
] as const)("fio's request covers the file of %s, on a %s node", async ([, cache, options], context) => {
  if (cache === "cold") needsCgroups(context);
  const fio = [needsProgram(context, "fio"), "--name=job", `--filename=${await dataFile(cache)}`, "--invalidate=0"];
  const summary = await summarize([...fio, "--time_based", "--runtime=2", ...options.split(" ")]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2 * FILE_MIB);
});

test("a file that is read past the cache is not a working file", async () => {
  const program = `import mmap, os, random, sys
file, piece = os.open(sys.argv[1], os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 512)
for turn in range(30000): os.preadv(file, [piece], 4096 * random.randrange(10240))`;
  const { exit, memory } = await summarize(["python3", "-c", program, await dataFile("cold")]);
  expect(exit?.code).toBe(0);
  expect(memory.peakWorkingFileBytes).toBeLessThan(15 * MiB);
});

test("a warm file that is opened anew for each lookup counts", async () => {
  const program = `import random, sys
for turn in range(400000):
    with open(sys.argv[1], "rb") as file: file.seek(4096 * random.randrange(30720)); file.read(100)`;
  expect(requestMiB(await summarize(["python3", "-c", program, await dataFile("warm")]))).toBeGreaterThan(FILE_MIB);
});

test.for(["cold", "warm"] as const)("%s files that are mapped for a moment for each sample count", async (cache) => {
  const program = `import glob, mmap, random, sys
paths = glob.glob(sys.argv[1] + "/*")
for turn in range(10000):
    with open(random.choice(paths), "rb", 0) as file:
        sum(range(10000))
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data: data[random.randrange(len(data))]`;
  const summary = await summarize(["python3", "-c", program, await dataFolder(6, cache)]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2 * FILE_MIB);
});

test("a log that is synced after each line is not a working file", async () => {
  const program = `import os, sys
file = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND)
for line in range(3000): os.write(file, b"a line\\n"); os.fdatasync(file)`;
  const { memory } = await summarize(["python3", "-c", program, await dataFile("warm")]);
  expect(memory.peakWorkingFileBytes).toBeLessThan(15 * MiB);
});

test("a database that is gone over many times counts whole, though its first lookups were cold", async () => {
  const file = await dataFile("warm");
  await execute(["dd", `if=${file}`, "of=/dev/null", "iflag=nocache", "bs=1M", "count=40"]);
  const call = "os.pread(file, 4096, 4096 * random.randrange(10240 if turn < 10240 else 30720))";
  expect(requestMiB(await summarize(readingPages(file, 12, call)))).toBeGreaterThan(FILE_MIB);
});

test.for([
  ["small", 200, ["--scope", "tree"]],
  ["large", 6, []],
] as const)("%s warm files that are each read in turn, again and again, all count", async ([, count, options]) => {
  const summary = await summarize([workload, `turns:12:${await dataFolder(count)}`], ...options);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2.5 * FILE_MIB);
});

test.for([
  ["each of many files", () => dataFolder(200), 'for i in $(seq 12); do for f in "$0"/*; do md5sum $f; done; done'],
  ["one file", () => dataFile("warm"), 'for i in $(seq 100); do cksum "$0"; done'],
] as const)("%s counts once if a short process reads it again and again", async ([, make, loop]) => {
  const summary = await summarize(["sh", "-c", `${loop} >/dev/null`, await make()]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2 * FILE_MIB);
});

test.for([
  ["many files", () => dataFolder(200), 'for i in $(seq 20); do cat "$0"/* | base64; done'],
  ["one file", () => dataFile("warm"), 'for i in $(seq 20); do base64 "$0"; done'],
] as const)("rereading %s is not hidden by writes that nothing reads back", async ([, make, loop]) => {
  const summary = await summarize(["sh", "-c", `${loop} >/dev/null`, await make()]);
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(2 * FILE_MIB);
});

test("a file in a tmpfs of any name is needed, and makes no working file of itself or its source", async (context) => {
  needsCgroups(context);
  const passes = 'for i in $(seq 5); do md5sum "$1/copy"; done';
  // Only a slow copy is found with the source open, so that is opened again for a moment.
  const script = `mount -t tmpfs none "$1" && cp "$0" "$1/copy" && ${passes} && sleep 0.05 <"$0" && ${passes}`;
  const summary = await summarize([
    "unshare",
    "--mount",
    "sh",
    "-c",
    `{ ${script}; } >/dev/null`,
    await dataFile("warm"),
    scratchFolder(),
  ]);
  expectNeeded(summary, FILE_MIB);
  expect(summary.memory.peakWorkingFileBytes).toBeLessThan(20 * MiB);
});

test("a file that is read twice is not a working file, though its readers are waited for late", async () => {
  const program = `import os, subprocess, sys, time
for turn in range(2):
    child = subprocess.Popen(["sh", "-c", 'md5sum "$0"; sleep 0.2', sys.argv[1]], stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    time.sleep(0.2)
    child.wait()
    time.sleep(0.2)`;
  const summary = await summarize(["python3", "-c", program, await dataFile("warm")]);
  expect(requestMiB(summary)).toBeLessThan(0.75 * FILE_MIB);
});

test("a file that goes twice through a long pipeline is not a working file", async () => {
  const script = 'for i in 1 2; do base64 "$0" | cat | cat | md5sum; done >/dev/null';
  expect(requestMiB(await summarize(["sh", "-c", script, await dataFile("warm")]))).toBeLessThan(0.75 * FILE_MIB);
});

test("in a tree, files that the job has just written count if it reads them again and again", async () => {
  const script = 'cp -r "$1" "$2" && exec "$0" "turns:12:$2"';
  const command = ["sh", "-c", script, workload, await dataFolder(200), join(scratchFolder(), "copy")];
  const summary = await summarize(command, "--scope", "tree");
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(3 * FILE_MIB);
});

test.for([
  ["a part for each batch", "$0 batches:2500:$1"],
  ["all of it by one process after another", "for i in $(seq 12); do $0 map:$1 probe:1000000 rest:150; done"],
])("a file counts once if it is mapped again and again: %s", async ([, script = ""]) => {
  const summary = await summarize(["sh", "-c", script, workload, await dataFile("warm")], "--scope", "tree");
  expect(requestMiB(summary)).toBeGreaterThan(FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.6 * FILE_MIB);
});

test("of a file that is mapped again and again, only the part that is touched counts", async () => {
  // These are the same 20 bytes each time. Where the cache has huge pages, they map 40 MiB.
  const script = "for i in $(seq 100); do $0 map:$1 probe:20 rest:10; done";
  const { memory } = await summarize(["sh", "-c", script, workload, await dataFile("warm")]);
  expect(memory.peakWorkingFileBytes).toBeLessThan(0.6 * FILE_MIB * MiB);
});

test("the agent has such a file in its metrics and in its request", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start();
  const job = node.root.slurmJob(1);
  const task = job.slurmTask(0);
  await agent.follows(1);
  const running = new Running(task.enter([workload, `batches:100000:${await dataFile("warm")}`]));
  await expect.poll(agent.of("peak_working_file_bytes", 1), { interval: 250 }).toBeGreaterThan(0.95 * FILE_MIB * MiB);
  await job.remove();
  await running.finish();
  expect(requestMiB(await node.finished(1))).toBeGreaterThan(FILE_MIB);
});

test("files that are read in turn count in the phase that reads them, and in no other", async () => {
  const script = 'jobgauge-mark before; jobgauge-mark train; "$@"; jobgauge-mark cool; sleep 0.1; jobgauge-mark after';
  const summary = await summarize(["sh", "-c", script, "sh", workload, `turns:12:${await dataFolder(200)}`]);
  const working = (name: string) => phaseOf(summary, name).memory.peakWorkingFileBytes;
  expect(working("train")).toBeGreaterThan(0.8 * FILE_MIB * MiB);
  expect(working("train")).toBeLessThanOrEqual(summary.memory.peakWorkingFileBytes ?? 0);
  for (const name of ["before", "after"]) expect(working(name)).toBeLessThan(20 * MiB);
});

test("large files that are read in turn twice do not", async () => {
  expect(requestMiB(await summarize([workload, `turns:2:${await dataFolder(6)}`]))).toBeLessThan(0.75 * FILE_MIB);
});

test("a warm file that is read once in small pieces is not, nor is one that lies open beside it", async () => {
  const stream = readingPages(await dataFile("warm"), 3, "os.read(file, 4096)");
  const { memory } = await summarize(["sh", "-c", 'exec "$@" 9<"$0"', await dataFile("warm"), ...stream]);
  expect(memory.peakWorkingFileBytes).toBeLessThan(20 * MiB);
});

test("a warm file that is read twice is not a working file", async () => {
  const file = await dataFile("warm");
  const summary = await summarize(["sha256sum", file, file]);
  expect(summary.memory.peakWorkingFileBytes).toBeLessThan(15 * MiB);
  expect(requestMiB(summary)).toBeLessThanOrEqual(72);
});
