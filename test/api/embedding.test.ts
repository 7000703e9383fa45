// How the built package behaves inside someone else's process.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { root, workload } from "../harness/build-workload.js";
import { cgroupsMadeByRun } from "../harness/cgroups.js";
import { expectNeeded, phaseOf } from "../harness/figures.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";

/** From its own folder, a package can be imported by its name. */
function node(source: string) {
  return execute([process.execPath, "--input-type=module", "-e", source], { cwd: root });
}

const SILENT_SUCCESS = { code: 0, signal: null, stdout: "", stderr: "" };

test("it prints nothing, and a watch that is never stopped does not keep the process alive", async () => {
  const source = `
    import { measure, watch } from "jobgauge";
    watch({ pid: process.pid, markSocket: "${scratchFolder()}/marks", onSamples() {} }).mark("open");
    await measure(["true"]);`;
  expect(await node(source)).toEqual(SILENT_SUCCESS);
});

test("it can be loaded with require, and exports little", async () => {
  const { stdout } = await execute([process.execPath, "-p", 'Object.keys(require("jobgauge")).join()'], { cwd: root });
  expect(stdout).toBe("AbortError,JobgaugeError,advise,measure,watch\n");
  const subpath = await execute([process.execPath, "-p", 'Object.keys(require("jobgauge/recording")).join()'], {
    cwd: root,
  });
  expect(subpath.stdout).toBe("readRecording\n");
});

test("it changes how no signal is handled", async () => {
  const source = `
    import { readFileSync } from "node:fs";
    import { measure, watch } from "jobgauge";
    // Node itself handles SIGCHLD while it has a child.
    const SIGCHLD = 1n << 16n;
    const handling = () => [...readFileSync("/proc/self/status", "utf8").matchAll(/^Sig(?:Ign|Cgt|Blk):\\t(.*)/gm)]
      .map(([, mask]) => BigInt("0x" + mask) & ~SIGCHLD).join();
    const seen = new Set([handling()]);
    watch({ pid: process.pid });
    await measure(["true"], { onSamples: () => seen.add(handling()) });
    console.log(seen.add(handling()).size);`;
  expect((await node(source)).stdout).toBe("1\n");
});

test("peaks, marks and the end are right when the event loop is blocked throughout", async () => {
  const done = `${scratchFolder()}/done`;
  const source = `
    import { existsSync } from "node:fs";
    import { PassThrough } from "node:stream";
    import { measure } from "jobgauge";
    const stdout = new PassThrough().once("data", () => {
      while (!existsSync("${done}"));
      for (const end = performance.now() + 1000; performance.now() < end; );
    });
    const steps = "say:up spin:100 mark:spike take:200 spin:100 free mark:last write:0:${done}";
    console.log(JSON.stringify(await measure(["${workload}", ...steps.split(" ")], { stdout })));`;
  const summary = JSON.parse((await node(source)).stdout);
  expectNeeded(phaseOf(summary, "spike"), 200);
  expectNeeded(phaseOf(summary, "last"), 0);
  // The loop stayed blocked for a second after the command had ended, and that is not the command's time.
  expect(phaseOf(summary, "last").wallSeconds).toBeLessThan(1);
});

test("workers can be terminated at any moment, and leave no thread behind", async () => {
  const source = `
    import { once } from "node:events";
    import { readdirSync, readFileSync } from "node:fs";
    import { Worker } from "node:worker_threads";
    const inWorker = \`
      import { parentPort } from "node:worker_threads";
      import { watch } from "jobgauge";
      setImmediate(() => parentPort.postMessage("watching"));
      watch({ pid: process.pid, intervalMs: 0.1 });
      for (;;) { const gauge = watch({ pid: process.pid }); gauge.mark("x"); await gauge.stop(); await new Promise(setImmediate); }\`;
    for (let round = 0; round < 20; round++) {
      const worker = new Worker(inWorker, { eval: true });
      await once(worker, "message");
      await worker.terminate();
    }
    // A thread that looks at files ends a little after its watch.
    const nameOf = (id) => { try { return readFileSync("/proc/self/task/" + id + "/comm", "utf8"); } catch { return ""; } };
    const count = () => readdirSync("/proc/self/task").filter((id) => nameOf(id).startsWith("jobgauge")).length;
    while (count() > 0 && process.uptime() < 60) await new Promise((resolve) => setTimeout(resolve, 10));
    console.log(count());`;
  expect(await node(source)).toEqual({ ...SILENT_SUCCESS, stdout: "0\n" });
});

test("if the program exits while it measures, the command finishes and nothing is left", async () => {
  const source = `
    import { measure } from "jobgauge";
    const script = 'while kill -0 ' + process.pid + ' 2>/dev/null; do sleep 0.01; done; echo "$JOBGAUGE_SOCKET"';
    measure(["sh", "-c", script], { onSamples: () => process.exit(0) });`;
  const result = await node(source);
  expect(result).toEqual({ ...SILENT_SUCCESS, stdout: expect.stringMatching(/socket\n$/) });
  await expect.poll(() => [dirname(result.stdout), ...cgroupsMadeByRun()].filter(existsSync)).toEqual([]);
});

function withFewDescriptors(most: number, source: string) {
  const script = `ulimit -n ${most}; exec "$@"`;
  return execute(["bash", "-c", script, "bash", process.execPath, "--input-type=module", "-e", source], { cwd: root });
}

test("calls beyond what the descriptors allow wait their turn, and can be aborted meanwhile", async () => {
  const source = `
    import { measure } from "jobgauge";
    const calls = Array.from({ length: 60 }, () => measure(["sh", "-c", "jobgauge-mark only"]));
    const controller = new AbortController();
    const last = measure(["true"], { signal: controller.signal }).catch((error) => error);
    controller.abort();
    const kinds = (await Promise.all(calls)).map(({ exit, phases, source }) => [exit.code, phases.length, source.scope].join());
    console.log([...new Set(kinds)].join(" "), (await last).code, (await last).summary);`;
  expect(await withFewDescriptors(256, source)).toMatchObject({
    stdout: expect.stringMatching(/^0,1,\w+ ABORT_ERR null\n$/),
    stderr: "",
  });
});

test("with too few descriptors for any call, the error is jobgauge's own", async () => {
  const source = `
    import { openSync } from "node:fs";
    import { JobgaugeError, measure, watch } from "jobgauge";
    const say = (error) => console.log(error instanceof JobgaugeError, error.code);
    console.log("filling");
    try { for (;;) openSync("/dev/null"); } catch {}
    await measure(["true"]).catch(say);
    try { watch({ pid: process.pid }); } catch (error) { say(error); }`;
  expect((await withFewDescriptors(256, source)).stdout).toBe(`filling\n${"true OUT_OF_DESCRIPTORS\n".repeat(2)}`);
});
