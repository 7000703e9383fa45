import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type Advice, advise, measure, type Summary } from "../../src/api/index.js";
import { NO_JOB_DETAILS } from "../../src/core/sampling/summary.js";
import { MiB } from "../harness/figures.js";
import { scratchFolder } from "../harness/fixtures.js";
import { fileJobs, madeUpSummary } from "../harness/history.js";
import { execute, jobgauge } from "../harness/process.js";
import { summaryOf } from "../harness/summaries.js";

const GiB = 1024 * MiB;
const JOB = { scheduler: "slurm" as const, id: "7", user: "alice", ...NO_JOB_DETAILS, requestedBytes: 16 * GiB };

interface MadeUp extends Partial<Pick<Summary, "label" | "job" | "command" | "task" | "exit">> {
  seconds?: number;
  inputMiB?: number;
  killed?: boolean;
  /** The CPUs that the run's own request has. */
  cpus?: number;
}

/** By default the run takes ten minutes in a job of 16 GiB and two CPUs, and is hardly busy. */
function run(mebibytes: number, given: MadeUp = {}): Summary {
  const {
    seconds = 600,
    inputMiB,
    killed,
    cpus = 1,
    exit = { code: killed ? 137 : 0, signal: null },
    ...subject
  } = given;
  const inputBytes = inputMiB === undefined ? null : inputMiB * MiB;
  const steps = [{ mebibytes, endSeconds: seconds, kills: killed ? 1 : 0 }];
  const summary = summaryOf(steps, { label: "align", job: JOB, inputBytes, ...subject }, { exit });
  const memoryBytes = (summary.request.memoryBytes ?? 0) * Math.max(cpus / 2, 1);
  return exit?.code === 0 ? { ...summary, request: { ...summary.request, cpus, memoryBytes } } : summary;
}

function folderOf(summaries: Summary[]): string {
  const folder = scratchFolder();
  for (const [index, summary] of summaries.entries())
    writeFileSync(join(folder, `${index}.json`), JSON.stringify(summary));
  return folder;
}

async function adviceOn(summaries: Summary[], inputMiB?: number): Promise<Advice> {
  const [advice, ...others] = await advise([folderOf(summaries)], { inputBytes: inputMiB && inputMiB * MiB });
  if (!advice || others.length > 0) throw new Error("expected one group");
  return advice;
}

const many = (count: number, make: (index: number) => Summary): Summary[] =>
  Array.from({ length: count }, (_, index) => make(index));
const mebibytesIn = ({ request }: Advice): number => request.memoryBytes / MiB;
const command = (...words: string[]) => execute([jobgauge, "advise", ...words]);
const FAILED = { code: 1, signal: null };

test("a job that failed at once keeps exactly its memory, and gets no time if its limit is not known", async () => {
  const job = { ...JOB, requestedBytes: 3000 * MiB };
  const { request } = await adviceOn([run(10, { job, seconds: 1, exit: FAILED })]);
  expect(request).toMatchObject({ memoryBytes: 3000 * MiB, timeSeconds: null });
});

test("runs that had what each of them calls for are told no more, which their node or queue may lack", async () => {
  const job = { ...JOB, requestedBytes: 1300 * MiB, timeLimitSeconds: 120 };
  const { request } = await adviceOn([run(1000, { job, seconds: 5 })]);
  expect(request).toMatchObject({ memoryBytes: 1300 * MiB, timeSeconds: 120, reasons: [] });
  const tight = await adviceOn([run(1250, { job, seconds: 110 })]);
  expect([mebibytesIn(tight) > 1500, (tight.request.timeSeconds ?? 0) > 165]).toEqual([true, true]);
});

test("the advice passes on that the job held more before the command", async () => {
  const { request } = await adviceOn([run(100, { job: { ...JOB, earlierBytes: 500 * MiB } })]);
  expect(request.reasons).toContainEqual(expect.stringContaining("The job held 500 MiB before it"));
});

describe("the request", () => {
  const finished = many(41, (index) => run(1000 + 10 * index));

  test("covers the highest run, and tells what that saves", async () => {
    const advice = await adviceOn(finished);
    expect(advice).toMatchObject({
      runs: 41,
      neededBytes: { highest: 1400 * MiB },
      asked: { memoryBytes: 16 * GiB, cpus: 2 },
      request: { cpus: 1, guess: false },
      firstTry: null,
    });
    expect((advice.neededBytes?.median ?? 0) / (1200 * MiB)).toBeCloseTo(1, 1);
    expect(mebibytesIn(advice)).toBeGreaterThanOrEqual(1.2 * 1400);
    expect(mebibytesIn(advice)).toBeLessThan(1.35 * 1400);
    expect(advice.request.timeSeconds).toBeGreaterThanOrEqual(900);
    expect(advice.request.timeSeconds).toBeLessThanOrEqual(1200);
    expect(advice.savings.memoryByteSeconds).toBeCloseTo((16 * GiB - advice.request.memoryBytes) * 41 * 600, -3);
  });

  test("saves CPUs, unless the job is given more than it asks for", async () => {
    const saved = async (job: Summary["job"]) => (await adviceOn([run(1000, { job })])).savings.cpuSeconds;
    expect([await saved(JOB), await saved({ ...JOB, askedCpus: 1 })]).toEqual([600, null]);
  });

  test.for([
    [1, "0.0039"],
    [600_000, "2,3\\d\\d"],
  ] as const)("of a run of %d s says in hours what it saves", async ([seconds, hours]) => {
    const { stdout } = await command(folderOf([run(1000, { seconds })]));
    expect(stdout).toMatch(new RegExp(`saves +8\\d% of the memory \\(${hours} GiB-hours\\)`));
  });

  test("has a wider margin for fewer runs", async () => {
    const [one = 0, three = 0, forty = 0] = await Promise.all(
      [1, 3, 40].map(async (count) => mebibytesIn(await adviceOn(many(count, () => run(1000))))),
    );
    expect(one).toBeGreaterThan(three);
    expect(three).toBeGreaterThan(forty);
  });

  test("rises after a kill, for memory or for time", async () => {
    const timedOut = run(900, { seconds: 650, job: { ...JOB, state: "timed-out" } });
    const advice = await adviceOn([...finished, run(1200, { killed: true }), timedOut]);
    expect(advice).toMatchObject({ runs: 43, finished: 41, outOfMemory: 1, timedOut: 1, request: { guess: true } });
    expect(mebibytesIn(advice)).toBeGreaterThanOrEqual(2400);
    expect(advice.request.timeSeconds).toBeGreaterThanOrEqual(1300);
  });

  test("doubles the time of a run that was stopped at its job's end, though no scheduler has said why", async () => {
    const job = { ...JOB, timeLimitSeconds: 660, endsAt: "2026-01-31T09:41:00.000Z" };
    const advice = await adviceOn([
      ...finished,
      run(900, { seconds: 655, job, exit: { code: null, signal: "SIGTERM" } }),
    ]);
    expect(advice).toMatchObject({ timedOut: 1, cutShort: 0 });
    expect(advice.request.timeSeconds).toBeGreaterThanOrEqual(2 * 655);
  });

  test("has more CPUs than the runs had only if most of them wanted more", async () => {
    const cpusFor = async (...wanted: number[]) =>
      (await adviceOn(wanted.map((cpus) => run(9, { cpus })))).request.cpus;
    expect([await cpusFor(1, 1, 2), await cpusFor(1, 1, 8), await cpusFor(1, 4, 8)]).toEqual([2, 2, 4]);
  });

  test("has memory in proportion to the CPUs that it adds, and none for those that it does not", async () => {
    const memoryFor = async (...wanted: number[]) =>
      (await adviceOn(wanted.map((cpus) => run(900, { cpus })))).request.memoryBytes;
    expect(await memoryFor(2, 2, 8)).toBe(await memoryFor(2, 2, 2));
    expect(await memoryFor(2, 4, 8)).toBe(2 * (await memoryFor(2, 2, 2)));
  });

  test("is not moved by runs that failed early", async () => {
    const few = finished.slice(0, 3);
    const advice = await adviceOn([...few, ...many(30, () => run(5, { seconds: 2, exit: FAILED }))]);
    expect(advice).toMatchObject({ cutShort: 30, request: (await adviceOn(few)).request });
  });

  test.for([
    ["outlasted every finished run", [...finished, run(900, { seconds: 5000, exit: FAILED })]],
    ["is all that there is", [run(5, { seconds: 2, exit: FAILED })]],
  ] as const)("keeps what a run had that was cut short and %s", async ([, runs]) => {
    expect((await adviceOn([...runs])).request).toMatchObject({ memoryBytes: 16 * GiB, cpus: 2, guess: true });
  });

  test("comes with a smaller first try where a few runs need far more", async () => {
    const advice = await adviceOn([...many(38, () => run(500)), run(8000), run(7000)]);
    expect(mebibytesIn(advice)).toBeGreaterThan(8000);
    expect(advice.firstTry).toEqual({ memoryBytes: run(500).request.memoryBytes, retriedShare: 0.05 });
  });
});

describe("by input size", () => {
  const SIZES = [100, 150, 200, 300, 400, 600, 800, 1000];

  test.for([
    ["a line", (size: number) => 200 + 3 * size],
    ["a square", (size: number) => 200 + size ** 2 / 200],
  ] as const)("memory that follows %s is covered closely, within what was seen and beyond", async ([, needAt]) => {
    const runs = SIZES.map((inputMiB) => run(needAt(inputMiB), { inputMiB, seconds: 6 * inputMiB, cpus: 2 }));
    for (const size of [250, 900, 4000]) {
      const advice = await adviceOn(runs, size);
      expect(mebibytesIn(advice) / needAt(size)).toBeGreaterThan(1.2);
      expect(mebibytesIn(advice) / needAt(size)).toBeLessThan(2.2);
      expect(advice.request.timeSeconds / (6 * size)).toBeGreaterThan(1.5);
      expect(advice.request.timeSeconds / (6 * size)).toBeLessThan(2.2);
      expect(advice.request.guess).toBe(size > 1000);
      expect(advice.request.reasons.join().includes("beyond the largest input")).toBe(size > 1000);
    }
  });

  test("a slow rise beside a large index is followed", async () => {
    const runs = SIZES.map((inputMiB) => run(8000 + inputMiB / 2, { inputMiB }));
    expect(mebibytesIn(await adviceOn(runs, 50_000))).toBeGreaterThan(1.2 * 33_000);
  });

  test("a task that ignores its input gets a constant", async () => {
    const runs = SIZES.map((inputMiB, index) => run(1000 + 40 * (index % 2), { inputMiB }));
    const { request, byInput } = await adviceOn(runs);
    expect(byInput).toEqual({ memoryBytes: null, timeSeconds: null });
    for (const size of [1, 50_000]) expect((await adviceOn(runs, size)).request.memoryBytes).toBe(request.memoryBytes);
  });

  test("one run cannot show a trend, so a larger input gets more in proportion", async () => {
    expect(mebibytesIn(await adviceOn([run(1000, { inputMiB: 100 })], 400))).toBeGreaterThan(4000);
  });

  test("a kill raises the curve", async () => {
    const runs = [...SIZES.map((inputMiB) => run(inputMiB, { inputMiB })), run(700, { inputMiB: 200, killed: true })];
    expect(mebibytesIn(await adviceOn(runs, 200))).toBeGreaterThanOrEqual(1400);
  });
});

describe("the runs", () => {
  test("are grouped by label, else by the job's name, else by the program", async () => {
    const named = { ...JOB, name: "nightly" };
    const folder = folderOf([
      run(10, { job: named }),
      run(10, { label: null, job: named }),
      run(10, { label: null, command: ["/usr/bin/sort", "a"] }),
      run(10, { label: null, command: ["sort", "b"] }),
      run(10, { label: null, command: ["python3", "bin/fit.py"] }),
    ]);
    const counts = (await advise([folder])).map(({ label, runs }) => [label, runs]);
    expect(Object.fromEntries(counts)).toEqual({ align: 1, nightly: 1, sort: 2, "python3 fit.py": 1 });
  });

  test("count once each, and a damaged file is skipped with its name", async () => {
    const folder = folderOf([run(10)]);
    mkdirSync(join(folder, "deeper"));
    const summary = await measure(["true"], { label: "align", record: join(folder, "deeper/both.jgr") });
    writeFileSync(join(folder, "deeper/both.json"), JSON.stringify(summary));
    await measure(["true"], { label: "align", record: join(folder, "alone.jgr") });
    writeFileSync(join(folder, "torn.json"), JSON.stringify(summary).slice(0, 300));
    writeFileSync(join(folder, "notes.txt"), "not a run");
    for (const name of ["0.json.jobgauge-old", ".jobgauge-new-1", "0.json.jobgauge-new-2"])
      writeFileSync(join(folder, name), JSON.stringify(summary));
    const again = ["0.json", "deeper", "0.json.jobgauge-old"].map((name) => join(folder, name));
    const { code, stdout, stderr } = await command("--json", folder, ...again);
    expect([code, JSON.parse(stdout).runs]).toEqual([0, 3]);
    expect(stderr).toMatch(/^jobgauge: warning: skipped .*torn\.json.*\n$/);
  });

  test("can be of the released format", async () => {
    const advice = await advise(["test/fixtures/recordings/format-1.json"]);
    expect(advice).toMatchObject([{ runs: 1, outOfMemory: 1, request: { memoryBytes: 256 * MiB, guess: true } }]);
  });

  test("can come from the agent's history, by an array's id or by name", async () => {
    const stateDir = scratchFolder();
    const element = (index: number) => ({
      id: `4${index}`,
      arrayId: "40",
      arrayIndex: index,
      name: "scan",
      neededMiB: 100 * index,
    });
    await fileJobs(stateDir, [
      element(1),
      element(2),
      element(3),
      { id: "50", name: "scan", neededMiB: 600 },
      { id: "51", name: "other" },
    ]);
    const { stdout } = await command("--job", "40", "--state-dir", stateDir);
    expect(stdout).toMatch(/^scan: 3 runs\n {2}needed {3}median 200 MiB, highest 300 MiB\n/);
    expect(stdout).toMatch(/asked {4}1\.00 GiB, 2 CPUs\n {2}request {2}--mem=\d+M/);
    expect(await advise([], { name: "scan", stateDir })).toMatchObject([
      { runs: 4, neededBytes: { highest: 600 * MiB } },
    ]);
  });

  test("must be there, and come from one place", async () => {
    const empty = scratchFolder();
    const results = await Promise.all(
      [[], [empty, "--job", "1"], [empty], [join(empty, "gone")]].map((words) => command(...words)),
    );
    expect(results.map(({ code, stdout }) => [code, stdout])).toEqual([2, 2, 1, 1].map((code) => [code, ""]));
    await expect(advise([])).rejects.toMatchObject({ code: "BAD_OPTION" });
  });
});

describe("configuration", () => {
  const task = (engine: string) => ({ engine, engineBytes: 200 * MiB, cpus: 1, memoryBytes: null, timeSeconds: null });

  test.for(["snakemake", "nextflow"])(
    "for %s leaves out a name that is not plain, and a task that never finished",
    async (format) => {
      const names = ["x'] + evil('", 'x"\nevil: 1', ".*evil", "!evil", "evil=1", "\u001b[2Jevil"];
      const folder = folderOf([
        run(100),
        ...names.map((label) => run(100, { label })),
        run(1, { label: "evil", exit: FAILED }),
      ]);
      const { stdout, stderr } = await command(folder, "--format", format);
      expect(stdout).toContain("align");
      expect(stdout).not.toContain("evil");
      expect(stderr.match(/^jobgauge: warning: left out /gm)).toHaveLength(names.length + 1);
      expect(stderr + (await command(folder)).stdout).not.toContain("\u001b");
    },
  );

  test("for Nextflow has a selector for each process, with room for the engine", async () => {
    const folder = folderOf(many(40, () => run(1000, { label: "QC:TRIM", task: task("nextflow") })));
    const { stdout } = await command(folder, "--format", "nextflow");
    const [, mebibytes] =
      /withName: 'QC:TRIM' \{\s+cpus = 1\s+memory = \{ (\d+)\.MB \* task.attempt \}\s+time = \{ \d+\.m /.exec(stdout) ??
      [];
    expect(Number(mebibytes)).toBeGreaterThanOrEqual(1400);
  });

  test("for Snakemake 8 and later follows the input's size", async () => {
    const runs = [100, 200, 400, 800].map((inputMiB) => run(2 * inputMiB, { inputMiB, task: task("snakemake-9.1.0") }));
    const { stdout } = await command(folderOf(runs), "--format", "snakemake");
    const [, expression] = /"align:mem_mb=(.*)"/.exec(stdout) ?? [];
    const program = `import types; attempt = 1; input = types.SimpleNamespace(size=${3000 * MiB}); print(${expression})`;
    const mebibytes = Number((await execute(["python3", "-c", program])).stdout);
    expect(mebibytes).toBeGreaterThan(1.2 * 6000);
    expect(mebibytes).toBeLessThan(2.2 * 6000);
  });
});

test("report on an array's files points to advise, and does not speak of imbalance", async () => {
  const folder = folderOf(
    [1, 2].map((arrayIndex) => madeUpSummary({ id: `4${arrayIndex}`, arrayId: "40", arrayIndex })),
  );
  for (const format of ["text", "html"]) {
    const { stdout } = await execute([jobgauge, "report", "0.json", "1.json", "--format", format], { cwd: folder });
    expect(stdout).toContain("jobgauge advise");
    expect(stdout).not.toMatch(/imbalance/i);
  }
});
