// What the lines of a job list mean, and what is advised for them.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { GiB, MiB } from "../../src/base/units.js";
import { formatClosingTable } from "../../src/parasol/list/closing-table.js";
import { leastMiB, noted, resultsIn, test } from "./site.js";

test("a line fails if a stage of a pipe has failed, unless the stage only lost its reader", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const cases = [
    ["python3 -c 'bytes(200 << 20)' | gzip >out", 1],
    [`(exit 3) | cat && ${noted("after a failure")}`, 3],
    [`(false | cat) >out; ${noted("after a subshell")}`, 1],
    [`count=$(false | wc -l); ${noted("after a substitution")}`, 1],
    ["work() { false | cat; }; work", 1],
    ["true | (exit 4)", 4],
    ["false &> log", 1],
    ["yes | head -1", 0],
    [`set -eu; yes | head -1 && ${noted("after-head")}`, 0],
    ["{ false || true; } | cat", 0],
    [`false | cat || ${noted("fallback")}`, 0],
    [`set -o pipefail; false | cat || ${noted("handled")}`, 0],
    ["echo a b | cat; echo c d; [[ $_ = d && $# = 0 ]]", 0],
  ] as const;
  const finished = await site.run(
    cases.map(([line]) => line),
    "--ram=100m",
    "--json",
  ).finished;
  const results = resultsIn(finished);
  expect(finished.stderr).toContain("one that failed may need more than 100 MiB");
  expect(results.map(({ command, exit }) => [command, exit.code])).toEqual(cases);
  expect(site.starts()).toEqual(["after-head", "fallback", "handled"]);
  expect(readFileSync(results[1]?.log ?? "", "utf8")).toMatch(/^jobgauge: a stage of a pipe failed.* 3 0\..*\n$/);
});

test("outputs are checked as para does, and the table says how to try the failures again", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  site.write("whole", "a\n");
  const lines = [
    "mv {check in line+ whole} {check out  line+\tmoved}",
    "touch {check out exists empty-1} {check out line empty-2}",
    "test ! -e fixed || touch {check out exists late}",
    "touch {check out exists+ empty-3}",
    "printf a >{check out line cut}",
    "touch {check out line+ empty-4}",
    "exit 3 {use cpu 1} # {check out exists never}",
  ];
  const first = await site.run(lines, "--json").finished;
  expect(resultsIn(first).map(({ exit, note }) => [exit.code, note])).toEqual([
    [0, null],
    [0, null],
    [1, "it exited 0, but late does not exist"],
    [1, "it exited 0, but empty-3 is empty"],
    [1, "it exited 0, but cut has an incomplete last line"],
    [1, "it exited 0, but empty-4 is empty"],
    [3, null],
  ]);

  // Neither the input that the first job has moved nor an output that has gone since is checked again.
  site.write("fixed");
  rmSync(join(site.cwd, "empty-1"));
  const [, advice = ""] = /run the same command with (--retries \d+) /.exec(first.stderr) ?? [];
  const second = await site.run(lines, "--json", ...advice.split(" ")).finished;
  expect(resultsIn(second).slice(0, 4)).toMatchObject([
    { exit: { code: 0 }, tries: 1 },
    { exit: { code: 0 }, tries: 1 },
    { exit: { code: 0 }, tries: 2 },
    { exit: { code: 1 }, tries: 2 },
  ]);
  expect(second.stderr).toContain("with --retries 2 ");
});

test("no job runs if an input fails its check, or a line is too large", async ({ expect, startSite }) => {
  const site = await startSite();
  site.write("cut", "a");
  for (const [line, reason] of [
    ["cat {check in exists no} {check in line cut}", "line 2: no does not exist; line 2: cut has an incomplete last"],
    ["true {use ram 1t}", "line 2: no machine has"],
    ["true {use cpu 3}", "line 2 uses 3 CPUs"],
  ] as const) {
    const stderr = expect.stringContaining(reason);
    expect(await site.run([noted("a"), line], "--max-cpus=2").finished).toMatchObject({ code: 1, stderr });
  }
  expect(site.starts()).toEqual([]);
});

test("{use} takes the place of --cpu and --ram for its line", async ({ expect, startSite }) => {
  const site = await startSite();
  const lines = ["echo $(ulimit -v) {use cpu 2} {use ram 1g} >own", "ulimit -v >plain"];
  expect(await site.run(lines, "--ram=100m").finished).toMatchObject({ code: 0 });
  expect([site.lines("own"), site.lines("plain")]).toEqual([[String(GiB / 1024)], [String(100 * 1024)]]);
  expect(existsSync(join(site.runFolder, `hub/2x${GiB}.results`))).toBe(true);
});

test("the advised --ram covers all the stages of a pipe together", async ({ expect, startSite }) => {
  const site = await startSite();
  const wait = 'while len(glob.glob("held.*")) < 3: time.sleep(0.01)';
  site.write(
    "stage.py",
    `import glob, os, time\nheld = b"x" * (80 << 20)\nopen(f"held.{os.getpid()}", "w")\n${wait}\ntime.sleep(1)`,
  );
  const finished = await site.run(["python3 stage.py | python3 stage.py | python3 stage.py"], "--json").finished;
  const [result] = resultsIn(finished);
  expect(result?.memory.peakResidentBytes).toBeLessThan(100 * MiB);
  expect(result?.memory.peakTotalResidentBytes).toBeGreaterThan(240 * MiB);
  expect(result?.memory.peakTotalResidentBytes).toBeLessThan(280 * MiB);
  expect(leastMiB(finished.stderr)).toBeGreaterThan(240);
});

test("the advised --ram holds for a job that maps memory just before it ends", async ({ expect, startSite }) => {
  const site = await startSite();
  const lines = ["python3 -c 'import mmap, time; time.sleep(1.5); m = mmap.mmap(-1, 700 << 20); time.sleep(0.05)'"];
  const advised = leastMiB((await site.run(lines, "--ram=2g").finished).stdout);
  expect(advised).toBeGreaterThan(700);
  expect(await site.run(lines, "--fresh", `--ram=${advised}m`).finished).toMatchObject({ code: 0 });
});

// xz reserves 674 MiB at this level, and touches little of it. It lives for half the usual time between two samples.
test("the advised --ram holds for a brief process in the middle of each job", async ({ expect, startSite }) => {
  const site = await startSite();
  const lines = Array.from({ length: 40 }, (_, index) => `sleep 0.1; sleep 0.01 | xz -9 -T1 >${index}; sleep 0.05`);
  const finished = await site.run(lines, "--ram=900m", "--json").finished;
  expect(leastMiB(finished.stderr)).toBeGreaterThan(674);
  const seen = resultsIn(finished).filter(({ memory }) => (memory.peakAddressSpaceBytes ?? 0) > 674 * MiB);
  expect(seen.length).toBeGreaterThan(20);
});

// xz reserves 370 MiB at this level, and with no input it has gone within a millisecond.
test("the advised --ram is all that the hub sets aside, so it holds for a process that no sample saw", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const lines = ["sleep 0.1; xz -8 -T1 </dev/null >out; sleep 0.05"];
  const tableWith = async (ram: string) => (await site.run(lines, "--fresh", `--ram=${ram}`).finished).stdout;
  expect(await tableWith("2g")).toMatch(/--ram 512m \(jobgauge\)/);
  expect(await tableWith("512m")).toMatch(/1 succeeded.*--ram 512m /s);
  expect((await site.run(["sleep 0.1"], "--fresh", "--ram=100m").finished).stdout).toMatch(/--ram 100m /);
});

test("jobs that are too short to measure are advised what they had", async ({ expect, startSite }) => {
  const site = await startSite();
  const results = resultsIn(await site.run(["true"], "--ram=900m", "--json").finished);
  const tableAfter = (wallSeconds: number): string =>
    formatClosingTable(
      results.map((result) => ({ ...result, wallSeconds })),
      [{ line: 1, command: "true", script: "true", size: {}, inputs: [], outputs: [] }],
      { askedBytes: 900 * MiB, unitBytes: 512 * MiB, defaultBytes: 512 * MiB },
      false,
    );
  expect(tableAfter(0.003)).toMatch(/--ram 900m .*too short to measure/);
  expect(leastMiB(tableAfter(1))).toBeLessThan(100);
});
