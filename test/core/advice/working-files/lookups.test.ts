// Files in which a job looks things up. They are found through /proc, so that the guest would add nothing.
import { expect, test } from "vitest";
import { dataFile, dataFolder, FILE_MIB } from "../../../harness/cache.js";
import { MiB, requestMiB } from "../../../harness/figures.js";
import { needsCgroups, needsProgram } from "../../../harness/fixtures.js";
import { execute, summarize } from "../../../harness/process.js";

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

test("a warm file that is read once in small pieces is not a working file, nor is one that lies open beside it", async () => {
  const stream = readingPages(await dataFile("warm"), 3, "os.read(file, 4096)");
  const { memory } = await summarize(["sh", "-c", 'exec "$@" 9<"$0"', await dataFile("warm"), ...stream]);
  expect(memory.peakWorkingFileBytes).toBeLessThan(20 * MiB);
});
