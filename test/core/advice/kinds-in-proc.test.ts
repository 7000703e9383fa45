// The kinds of memory that are found through /proc, or are particular to v1, so that the guest would add nothing.
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { measure, type Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile } from "../../harness/cache.js";
import { expectNeeded, MiB } from "../../harness/figures.js";
import { needsCgroups, scratchFolder } from "../../harness/fixtures.js";
import { summarize } from "../../harness/process.js";

/** For what a background pass finds: the workload's `wait` ends once a sample has reached `mebibytes`. */
function heldUntil(mebibytes: number, scope: "command" | "tree", ...steps: string[]): Promise<Summary> {
  const stdin = new PassThrough();
  const onSamples = ({ neededBytes }: { neededBytes: Float64Array }) => {
    if ((neededBytes.at(-1) ?? 0) > 0.95 * mebibytes * MiB) stdin.end();
  };
  return measure([workload, ...steps], { scope, stdin, onSamples, signal: AbortSignal.timeout(60_000) });
}

test("memory that is used again after it was given back is needed again", async (context) => {
  needsCgroups(context);
  const steps = ["take:100", "lazy", "take:100", "mark:given back", "rewrite", "wait"];
  expectNeeded(await heldUntil(200, "command", ...steps), 200);
});

test.for(["command", "tree"] as const)(
  "files that processes lock on a warm node add up, in the %s scope",
  async (scope, context) => {
    if (scope === "command") needsCgroups(context);
    // An ordinary user may lock 8 MiB in each process.
    const files = await Promise.all(Array.from({ length: 6 }, () => dataFile("warm", 7)));
    const stdin = new PassThrough();
    const onSamples = ({ neededBytes }: { neededBytes: Float64Array }) => {
      if ((neededBytes.at(-1) ?? 0) > 40 * MiB) stdin.end();
    };
    const script = 'exec 3<&0; for file; do "$0" "lock:$file" wait <&3 & done; wait';
    const options = { scope, stdin, onSamples, signal: AbortSignal.timeout(60_000) };
    expectNeeded(await measure(["sh", "-c", script, workload, ...files], options), 42, 0.1);
  },
);

test("the dentries of names that were looked up are not needed", async (context) => {
  needsCgroups(context);
  const script = `cd ${scratchFolder()}; i=0; while [ $i -lt 100000 ]; do [ -e $i ]; i=$((i + 1)); done`;
  const { memory } = await summarize(["sh", "-c", script]);
  expect((memory.peakChargedBytes ?? 0) / MiB).toBeGreaterThan(10);
  expect(memory.peakNeededBytes / MiB).toBeLessThan(5);
});

test("the buffers of full pipes are needed", async (context) => {
  needsCgroups(context);
  // There are several rounds, since anything else on the host can hide one.
  const program = `import fcntl, os, time
for turn in range(5):
    pipes = [os.pipe() for _ in range(50)]
    for _, end in pipes: fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 1 << 20); os.write(end, bytes(1 << 20))
    time.sleep(0.3)
    for pipe in pipes: os.close(pipe[0]); os.close(pipe[1])
    time.sleep(0.1)`;
  const { memory } = await summarize(["python3", "-c", program]);
  expect(memory.peakNeededBytes / MiB).toBeGreaterThan(50);
  expect(memory.peakNeededBytes / MiB).toBeLessThan(70);
});
