import { PassThrough, Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { AbortError, measure, type Samples } from "../../src/api/index.js";
import { workload } from "../harness/build-workload.js";
import { expectNeeded } from "../harness/figures.js";
import { stateOf } from "../harness/process.js";

test("it resolves with a summary however the command exits", async () => {
  const command = ["sh", "-c", "jobgauge-mark only; exit 3"];
  expect(await measure(command)).toMatchObject({
    schema: 1,
    command,
    complete: true,
    exit: { code: 3, signal: null },
    phases: [{ name: "only" }],
  });
});

test("calls at the same time do not see each other", async () => {
  const stdin = new PassThrough();
  const stdout = new PassThrough().setEncoding("utf8");
  let said = "";
  stdout.on("data", (chunk: string) => (said += chunk) === "up\n".repeat(3) && stdin.end());
  const sizes = [50, 100, 150];
  const summaries = await Promise.all(
    sizes.map((size) => measure([workload, `take:${size}`, `mark:${size}`, "say:up", "wait"], { stdin, stdout })),
  );
  summaries.forEach((summary, index) => {
    expectNeeded(summary, sizes[index] ?? 0);
    expect(summary.phases.map((phase) => phase.name)).toEqual([String(sizes[index])]);
  });
});

test("the folder, the environment and the streams are the caller's to choose", async () => {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const script = 'cat; pwd; echo "$WORD" >&2';
  await measure(["sh", "-c", script], {
    cwd: "/usr",
    env: { WORD: "hello" },
    stdin: Readable.from(["in\n"]),
    stdout,
    stderr,
  });
  expect([await text(stdout.end()), await text(stderr.end())]).toEqual(["in\n/usr\n", "hello\n"]);
});

test("samples arrive while the command runs, in order, and agree with the summary", async () => {
  const stdin = new PassThrough();
  const batches: Samples[] = [];
  const onSamples = (samples: Samples) => batches.push(samples) === 3 && stdin.end();
  const summary = await measure([workload, "take:64", "wait"], { intervalMs: 2, stdin, onSamples });

  const seconds = batches.flatMap((batch) => [...batch.seconds]);
  expect(seconds).toEqual(seconds.toSorted((a, b) => a - b));
  // One for each tick, and one at each end.
  expect(seconds).toHaveLength(summary.sampling.ticks + 2);
  expect(Math.max(...batches.flatMap((batch) => [...batch.neededBytes]))).toBe(summary.memory.peakNeededBytes);
  expect(summary.sampling.intervalSeconds).toBe(0.002);
});

test("a callback that throws costs the command nothing, and is reported", async () => {
  const summary = await measure(["true"], {
    onSamples: () => {
      throw new Error("my bug");
    },
  });
  expect(summary).toMatchObject({
    exit: { code: 0 },
    notes: expect.arrayContaining([expect.stringContaining("my bug")]),
  });
});

test.for([
  { trap: "", signal: "SIGTERM" },
  { trap: "trap '' TERM;", signal: "SIGKILL" },
])("aborting ends the command with $signal, and keeps its figures", async ({ trap, signal }) => {
  const controller = new AbortController();
  const stdout = new PassThrough().once("data", () => controller.abort("enough"));
  const command = ["sh", "-c", `${trap} exec ${workload} take:50 mark:held say:up wait`];
  const error = await measure(command, { signal: controller.signal, stdin: new PassThrough(), stdout }).catch(
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(AbortError);
  expect(error).toMatchObject({
    name: "AbortError",
    code: "ABORT_ERR",
    cause: "enough",
    summary: { exit: { signal } },
  });
  expectNeeded(error.summary, 50);
});

test("a signal that is aborted already starts nothing", async () => {
  await expect(measure(["true"], { signal: AbortSignal.abort() })).rejects.toMatchObject({
    code: "ABORT_ERR",
    summary: null,
  });
});

test.for([
  [["no-such-program"], {}, "COMMAND_NOT_FOUND", /"no-such-program": command not found/],
  [["/etc/passwd"], {}, "COMMAND_NOT_RUNNABLE", /permission denied/],
  [[], {}, "BAD_OPTION", /command: expected an array/],
  ["true", {}, "BAD_OPTION", /command: expected an array.*'true'/],
  [["true"], { interval: 1 }, "BAD_OPTION", /no option "interval".*intervalMs/],
  [["true"], { intervalMs: 0 }, "BAD_OPTION", /intervalMs: expected a number from 0.1/],
  [["true"], { intervalMs: Number.NaN }, "BAD_OPTION", /intervalMs/],
  [["true"], { scope: "all" }, "BAD_OPTION", /job, task, command, tree/],
  [["true"], { cwd: "/no/such/folder" }, "BAD_OPTION", /cwd.*\/no\/such\/folder/],
  [["true"], { scope: "tree", memoryLimitBytes: 2 ** 30 }, "BAD_OPTION", /needs the command scope/],
  [["true"], null, "BAD_OPTION", /options: expected an object/],
] as const)("measure(%j, %j) rejects with %s", async ([command, options, code, message]) => {
  // @ts-expect-error The arguments are wrong on purpose.
  await expect(measure(command, options)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test.for([
  { when: "while the command runs", last: "wait" },
  { when: "after the command has exited", last: ":" },
])("aborting $when ends all that it started", async ({ last }) => {
  const controller = new AbortController();
  const script = `(setsid sh -c 'echo $$; exec sleep 600' &); sh -c 'echo $$; exec sleep 600' & echo "$$"; ${last}`;
  let said = "";
  const stdout = new PassThrough().on("data", (chunk) => (said += chunk));
  const outcome = measure(["sh", "-c", script], { signal: controller.signal, stdout }).catch((error) => error);
  const running = () => (said.match(/\d+\n/g) ?? []).map(Number).filter(stateOf);
  await expect.poll(() => said).toMatch(/^(\d+\n){3}$/);
  await expect.poll(running).toHaveLength(last === "wait" ? 3 : 2);
  controller.abort();
  expect(await outcome).toBeInstanceOf(AbortError);
  expect(running()).toEqual([]);
});

test("aborting does not wait for an output that nobody reads", async () => {
  const controller = new AbortController();
  const stdout = new Writable({ write: () => controller.abort() });
  await expect(measure(["cat", "/dev/zero"], { signal: controller.signal, stdout })).rejects.toBeInstanceOf(AbortError);
});
