// Files that a job maps. They are found through /proc, so that the guest would add nothing.
import { expect, test } from "vitest";
import { watch } from "../../../../src/api/index.js";
import { TestNode } from "../../../harness/agent.js";
import { workload } from "../../../harness/build-workload.js";
import { dataFile, dataFolder, FILE_MIB } from "../../../harness/cache.js";
import { expectNeeded, MiB, requestMiB } from "../../../harness/figures.js";
import { Running, summarize } from "../../../harness/process.js";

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
