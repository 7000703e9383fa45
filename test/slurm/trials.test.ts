// Each trial sizes an ordinary user's job, and submits it again with a cold cache at exactly the printed request.
// It must finish, and read at most half as much again from the disk.
import { copyFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { dataFile, dataFolder, dropFromCache, FILE_MIB } from "../harness/cache.js";
import { MiB, requestMiB } from "../harness/figures.js";
import { isGuest } from "../harness/guest.js";
import { queueField, submit } from "../harness/slurm.js";

interface Trial {
  job: string;
  /** `$DATA` is a file of `FILE_MIB`, in the given state of the cache for the first run. */
  command: string;
  cache?: "warm" | "cold";
  /** With this, `$DATA` is a warm folder of that many files. */
  files?: number;
  options?: string;
  /** The bounds of a right request, in MiB. */
  request: [least: number, most: number];
  guess?: true;
  /** What the job writes and reads back once. It is given no room, so that too comes from the disk. */
  temporaryMiB?: number;
  reason?: RegExp;
  /** The guest is slow, so only some trials run on v2 too. Those whose files are found through /proc alone do not. */
  onV2?: true;
}

const PROGRAMS = ["Garbage.java", "Live.java", "dask_workers.py"];
const LOOKUP = "workload map:$DATA probe:1000000 spin:300 mark:done";
const COVERS_FILE: Trial["request"] = [FILE_MIB, 1.6 * FILE_MIB];
/** A site sets such a limit unseen, whereas a script that read the job's own variable would keep its memory. */
const ASKED_KIB = "squeue -h -j $SLURM_JOB_ID -o %m | numfmt --from=iec --to-unit=1024";
const HOLD_OBJECTS = "a = []; while (a.length < 400 * 16) a.push(new Array(8192).fill(0.5))";

const TRIALS: Trial[] = [
  { job: "a mapped index, cold", command: LOOKUP, cache: "cold", request: COVERS_FILE, onV2: true },
  { job: "a mapped index, warm", command: LOOKUP, cache: "warm", request: COVERS_FILE, reason: /crawl/ },
  {
    job: "random reads, cold",
    command: "workload pread:8:$DATA spin:300 mark:done",
    cache: "cold",
    request: COVERS_FILE,
  },
  { job: "random reads, warm", command: "workload pread:40:$DATA", cache: "warm", request: COVERS_FILE },
  {
    job: "many small files, warm",
    command: "workload turns:12:$DATA",
    files: 200,
    request: [FILE_MIB, 2.5 * FILE_MIB],
  },
  {
    job: "a file that is mapped for each batch, warm",
    command: "workload batches:2500:$DATA",
    cache: "warm",
    request: COVERS_FILE,
  },
  { job: "small writes all over a file", command: `workload scatter:${FILE_MIB}:out`, request: COVERS_FILE },
  { job: "a copy", command: "cp $DATA copy", cache: "cold", request: [64, 88] },
  {
    job: "a sort with temporary files",
    command: 'env LC_ALL=C sh -c "fold -b -w 1000 $DATA | sort --parallel=1 -S 32M -T . >/dev/null"',
    cache: "cold",
    request: [64, 128],
    temporaryMiB: FILE_MIB,
  },
  {
    job: "page tables and threads",
    command: "workload tables:60 threads:1500 mark:held",
    request: [110, 200],
    onV2: true,
  },
  { job: "lazy freeing", command: `workload ${"take:60 mark:taken lazy ".repeat(6)}`, request: [72, 152] },
  {
    job: "a peak that no sample saw",
    command: "workload take:200 free",
    options: "--interval 30s",
    request: [240, 2048],
    guess: true,
  },
  {
    job: "a JVM with no -Xmx",
    command: "java Live.java",
    request: [1200, 2048],
    reason: /With -Xmx\d+m, \d+ MiB would do/,
  },
  {
    job: "a JVM whose arrays each take two of G1's regions",
    command: "java -XX:+UseG1GC Live.java 210 1024",
    request: [1680, 2048],
  },
  {
    job: "a JVM that took little of its -Xmx, and would take more with the collector of a small limit",
    command: "java -Xms1400m -Xmx1400m Garbage.java",
    request: [1464, 1900],
    reason: /can fill the heap that -Xmx/,
  },
  {
    job: "Node.js with no heap size",
    command: `${process.execPath} -e '${HOLD_OBJECTS}'`,
    request: [800, 1600],
    reason: /--max-old-space-size/,
  },
  {
    job: "two workers of Dask, one of which holds more",
    command: "/usr/bin/python3 dask_workers.py",
    request: [1200, 2000],
    reason: /Dask's workers .* With memory_limit=0, \d+ MiB would do/,
  },
  ...["v", "d"].map(
    (kind): Trial => ({
      job: `threads under a ulimit -${kind} that follows the request`,
      command: `sh -c 'ulimit -s 8192; ulimit -${kind} $(${ASKED_KIB}); exec workload threads:50 take:40 mark:held'`,
      request: [520, 720],
      reason: /may map no more than/,
    }),
  ),
  {
    job: "a worker of Dask within its client",
    command: "/usr/bin/python3 dask_workers.py within",
    request: [750, 1100],
    reason: /Dask's workers/,
  },
];

function pastedFrom(table: string): string {
  return /request {2}(--mem=\S+ --cpus-per-task=\d+ --time=[\d:]+) /.exec(table)?.[1] ?? "no request";
}

test.for(TRIALS.filter(({ onV2 }) => onV2 || !isGuest))("the request holds for $job", async (trial) => {
  const file = await dataFile(trial.cache ?? "cold", trial.cache ? FILE_MIB : 1);
  for (const name of PROGRAMS) copyFileSync(join(import.meta.dirname, "../fixtures", name), join(dirname(file), name));
  const data = trial.files ? await dataFolder(trial.files) : file;
  const script = [
    `DATA=${data}; cp ${PROGRAMS.map((name) => join(dirname(file), name)).join(" ")} .`,
    `jobgauge run --summary summary.json ${trial.options ?? ""} -- ${trial.command}`,
    "grep ^read_bytes /proc/$$/io",
  ].join("\n");
  const runAt = async (request: string) => {
    const job = await submit(script, ...request.split(" "));
    await job.ended();
    expect(job.summary(), job.output()).toMatchObject({ exit: { code: 0 }, oom: { kills: 0 } });
    return { ...job, readMiB: Number(/read_bytes: (\d+)/.exec(job.output())?.[1]) / MiB };
  };

  const first = await runAt("--mem=2000M --time=10");
  const sized = first.summary();
  expect(sized.request.guess, first.output()).toBe(trial.guess ?? false);
  expect(requestMiB(sized), first.output()).toBeGreaterThanOrEqual(trial.request[0]);
  expect(requestMiB(sized), first.output()).toBeLessThanOrEqual(trial.request[1]);
  expect(first.output()).toMatch(trial.reason ?? /--mem=/);

  await dropFromCache(data);
  const second = await runAt(pastedFrom(first.output()));
  expect(second.summary().memory.limitBytes).toBe(sized.request.memoryBytes);
  // A first run on a warm node reads nothing, and the programs' own files may have left the cache since.
  expect(second.readMiB).toBeLessThanOrEqual(1.5 * Math.max(first.readMiB, FILE_MIB) + (trial.temporaryMiB ?? 0));
});

const CPU_TRIALS = [
  {
    job: "one thread on two CPUs",
    command: "workload spin:2500",
    given: 2,
    cpus: 1,
    finding: "workload used 1 of 2 CPUs",
    absent: "waited for a CPU",
  },
  {
    job: "two processes on one CPU",
    command: "workload forks:2 spin:2500 join reap",
    given: 1,
    cpus: 2,
    finding: "waited for a CPU",
    absent: " used 1 of ",
  },
  {
    job: "two workers for each CPU",
    command: `sh -c 'for i in $(seq $((2 * $(nproc)))); do workload take:80 spin:2500 & done; wait'`,
    given: 1,
    cpus: 2,
    finding: "memory in proportion",
    absent: " used 1 of ",
  },
];

test.for(isGuest ? [] : CPU_TRIALS)(
  "the CPUs and the time hold for $job",
  async ({ command, given, cpus, finding, absent }) => {
    const script = `jobgauge run --summary summary.json -- ${command}`;
    const first = await submit(script, "--mem=500M", `--cpus-per-task=${given}`);
    await first.ended();
    expect(first.summary().request, first.output()).toMatchObject({ cpus, timeSeconds: 120, guess: false });
    expect(first.output()).toContain(finding);
    expect(first.output()).not.toContain(absent);

    const second = await submit(script, ...pastedFrom(first.output()).split(" "));
    await second.ended();
    expect(await queueField(second.id, "TimeLimit")).toBe("2:00");
    expect(second.summary(), second.output()).toMatchObject({ exit: { code: 0 }, cpus, request: { cpus } });
  },
);

test.for(
  isGuest
    ? []
    : [
        "--gres=gpu:2 --mem-per-gpu=500M --cpus-per-gpu=1",
        "--gpus-per-node=2 --mem=500M",
        "--gres=gpu:2 --exclusive --mem-per-cpu=500M",
        "--gpus=2 --mem-per-cpu=500M --cpus-per-task=2",
      ],
)("Slurm takes the request after a job's own options: %s", async (options) => {
  const script = "jobgauge run --summary summary.json -- srun workload take:100 mark:held";
  const first = await submit(script, ...options.split(" "));
  await first.ended();
  const [, pasted = ""] = /request {2}(.*?) {2}/.exec(first.output()) ?? [];
  const second = await submit(script, ...`${options} ${pasted}`.split(" "));
  await second.ended();
  expect(second.summary(), second.output()).toMatchObject({ exit: { code: 0 }, job: { gpuIds: ["0", "1"] } });
  expect(second.summary().memory.limitBytes, first.output()).toBeLessThan(200 * MiB);
});
