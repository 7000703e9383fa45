import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";
import { MiB } from "../../src/base/units.js";
import { stateOf } from "../harness/process.js";
import { drain, exits, gated, noted, test } from "./site.js";

const AWKWARD = [
  "a b",
  "",
  "it's",
  '"q"',
  "one\ntwo\n",
  "$JOB_ID",
  "$(touch ran)",
  "`touch ran`",
  "| > ; *",
  "\\",
  "--",
  "é✓",
];

describe.for([
  ["the launcher", {}],
  ["sh alone", { launcher: "/no/such/jobgauge" }],
] as const)("with %s on the node", ([, options]) => {
  test("a command, its environment and its folder arrive intact", async ({ expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    const words = [...AWKWARD, ...Array.from({ length: 1500 }, (_, index) => `word ${index}`)];
    const log = join(site.cwd, "my log");
    site.write("my log", "what was here before, at some length\n".repeat(9));
    await driver.submit({ id: "1", command: ["printf", "%s\\0", ...words] });
    await driver.submit({ id: "2", command: "echo 'a  b' | tr a-z A-Z\npwd >&2", log });
    await driver.submit({ id: "3", command: ["printenv", "ODD"], env: { ODD: AWKWARD.join("=") } });
    await driver.submit({ id: "4", command: `printf %s ${"x".repeat(100_000)} | wc -c; ls` });

    expect((await drain(driver)).map((result) => readFileSync(result.log, "utf8"))).toEqual([
      `${words.join("\0")}\0`,
      `A  B\n${site.cwd}\n`,
      `${AWKWARD.join("=")}\n`,
      "100000\nmy log\n",
    ]);
  });

  test("every way to end is decoded", async ({ expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    await driver.submit({ id: "exit", command: "exit 3" });
    await driver.submit({ id: "folder", command: "true", cwd: "/no/such/folder" });
    await driver.submit({ id: "group", command: "kill 0" });
    await driver.submit({ id: "log", command: noted("log"), log: "/no/such/folder/log" });
    await driver.submit({ id: "missing", command: ["no-such-program"] });
    await driver.submit({ id: "pipe", command: "kill -PIPE $$" });
    await driver.submit({ id: "signal", command: "kill -KILL $$" });

    const expected = [
      "exit 3",
      "folder 125",
      "group SIGTERM",
      "log 125",
      "missing 127",
      "pipe SIGPIPE",
      "signal SIGKILL",
    ];
    expect(await exits(driver)).toEqual(expected);
    const [, folder, , log] = await driver.finished();
    expect(readFileSync(folder?.log ?? "", "utf8")).toContain("/no/such/folder");
    expect(log?.note).toContain("log file could not be written");
    expect(site.starts()).toEqual([]);
  });

  test("a job that the hub was given twice runs once", async ({ expect, startSite }) => {
    const site = await startSite();
    const program = site.meddler('case "$*" in *"add job"*) "$real" "$@" >/dev/null;; esac');
    const driver = await site.driver({ ...options, program });
    await driver.submit({ id: "a", command: gated("a") });
    // The copy that lost has come and gone, and the hub says that it succeeded.
    await site.started("a");
    await expect.poll(() => site.cluster.listed()).toHaveLength(1);
    expect(await driver.next({ timeoutMs: 200 })).toBeNull();
    site.write("go");
    expect(await exits(driver)).toEqual(["a 0"]);
    expect(site.starts()).toEqual(["a"]);
  });

  test("a kill is confirmed only when a job that ignores SIGTERM has gone, and its children", async ({
    expect,
    startSite,
  }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    await driver.submit({ id: "a", command: `trap '' TERM; sleep 600 & echo $! >child.pid; ${gated("a")}` });
    await site.started("a");
    expect(await driver.kill(["a"])).toEqual(["a"]);
    expect(["a.pid", "child.pid"].map((file) => stateOf(Number(site.lines(file)[0])))).toEqual([null, null]);
    expect(await site.cluster.listed()).toEqual([]);
    expect(await exits(driver)).toEqual([]);
  });

  test("a job lasts as long as the processes that it leaves in the background", async ({ expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    const leaves = (name: string, gate: string): string => `echo $$ >${name}.shell; sh -c '${gated(name, gate)}' &`;
    await driver.submit({ id: "ends", command: `${leaves("a", "go")} exit 3` });
    await driver.submit({ id: "killed", command: leaves("b", "never") });
    await site.started("a", "b");
    await expect
      .poll(() => ["a", "b"].map((name) => stateOf(Number(site.lines(`${name}.shell`)[0]))))
      .toEqual([null, null]);
    expect(await driver.kill(["killed"])).toEqual(["killed"]);
    expect(stateOf(Number(site.lines("b.pid")[0]))).toBeNull();
    expect(await driver.issued()).toEqual(["ends"]);
    site.write("go");
    expect(await exits(driver)).toEqual(["ends 3"]);
  });

  test("a job has failed if someone removes it while its background work runs", async ({ expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    await driver.submit({ id: "a", command: `echo $$ >shell; sh -c '${gated("a")}' &` });
    await site.started("a");
    await expect.poll(() => stateOf(Number(site.lines("shell")[0]))).toBeNull();
    await site.cluster.parasol("remove", "job", "1");
    expect(await exits(driver)).toEqual(["a SIGTERM"]);
  });

  test("a job does not wait for a daemon that it has started", async ({ expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    await driver.submit({ id: "a", command: "setsid sleep 600 &" });
    expect(await exits(driver)).toEqual(["a 0"]);
  });

  test("a job is killed though the hub is down", async ({ expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver(options);
    await driver.submit({ id: "a", command: gated("a") });
    await site.started("a");
    await site.cluster.stopHub();
    expect(await driver.kill(["a"])).toEqual(["a"]);
    expect(stateOf(Number(site.lines("a.pid")[0]))).toBeNull();
    expect(site.warnings).toContainEqual(expect.stringContaining("none will go on running"));
  });
});

const BURN = "import time\nwhile time.process_time() < 0.2: pass";

test("a result has the job's host, times, CPU and memory", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  const before = Date.now();
  const script = `import mmap\nheld = b"x" * (60 << 20)\nunused = mmap.mmap(-1, 100 << 20)\n${BURN}\ntime.sleep(0.3)`;
  await driver.submit({ command: `python3 -c '${script}'; ulimit -v`, memoryBytes: 300 * MiB });
  const [result] = await drain(driver);

  expect(result).toMatchObject({ exit: { code: 0, signal: null }, host: "localhost", losses: 0, note: null });
  expect(readFileSync(result?.log ?? "", "utf8")).toBe(`${300 * 1024}\n`);
  const between = (least: number, most: number): unknown =>
    expect.toSatisfy((value) => value >= least && value <= most);
  expect(result?.memory).toEqual({
    peakResidentBytes: between(60 * MiB, 80 * MiB),
    peakTotalResidentBytes: between(60 * MiB, 80 * MiB),
    peakAddressSpaceBytes: between(160 * MiB, 200 * MiB),
    limitBytes: 300 * MiB,
  });
  expect((result?.cpu.userSeconds ?? 0) + (result?.cpu.systemSeconds ?? 0)).toEqual(between(0.19, 0.45));
  expect(result?.wallSeconds).toEqual(between(0.5, (Date.now() - before) / 1000));
  expect(Date.parse(result?.startedAt ?? "")).toEqual(between(before, Date.parse(result?.endedAt ?? "")));
});

test("pages that forked workers share count once in the total", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  const script = `import os, time\nheld = b"x" * (100 << 20)\nos.fork(); os.fork(); time.sleep(1)`;
  await driver.submit({ command: ["python3", "-c", script] });
  const [result] = await drain(driver);
  expect(result?.memory.peakTotalResidentBytes).toBeGreaterThan(100 * MiB);
  expect(result?.memory.peakTotalResidentBytes).toBeLessThan(140 * MiB);
});

test("without the launcher, memory is null and a note says why", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver({ launcher: "/no/such/jobgauge" });
  await driver.submit({ command: ["python3", "-c", BURN] });
  const [result] = await drain(driver);
  expect(result).toMatchObject({ host: "localhost", memory: { peakResidentBytes: null, peakAddressSpaceBytes: null } });
  expect(result?.note).toContain("launcher is not installed");
  expect((result?.cpu.userSeconds ?? 0) + (result?.cpu.systemSeconds ?? 0)).toBeGreaterThan(0.15);
});

test("a job runs in the least memory that can be asked for", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  await driver.submit({ id: "small", command: "true", memoryBytes: 16 * MiB });
  expect(await exits(driver)).toEqual(["small 0"]);
});

test("a kill reaches a process that has left the job's session", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  await driver.submit({ id: "a", command: `(setsid sh -c '${gated("daemon")}' &); ${gated("a")}` });
  await site.started("a", "daemon");
  await driver.kill(["a"]);
  expect(stateOf(Number(site.lines("daemon.pid")[0]))).toBeNull();
});
