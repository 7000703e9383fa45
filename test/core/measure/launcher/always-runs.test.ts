// The command runs, whatever Node and whatever limits the job has.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { define } from "../../../../src/core/measure/run-command.js";
import { expandName } from "../../../../src/core/report/output-name.js";
import { root } from "../../../harness/build-workload.js";
import { asNobody, needs, needsRoot, publicInstallation, scratchFolder } from "../../../harness/fixtures.js";
import { execute, jobgauge, runCommand, summaryIn } from "../../../harness/process.js";

const SAYS_RAN = ["/bin/sh", "-c", "echo ran; exit 3"];
const RAN = { code: 3, stdout: expect.stringMatching(/^ran\n/) };
const BROKEN_NODE = { JOBGAUGE_NODE: "/bin/false" };

/** Gives a folder with a stand-in for Node. */
function folderWithNode(script: string): string {
  const folder = scratchFolder();
  writeFileSync(join(folder, "node"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return folder;
}

const oldNode = (version: string): string => folderWithNode(`[ "$1" = --version ] && echo v${version}`);

/** Lists the processes that have `word` among their arguments. */
function processesWith(word: string): string[] {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(word);
    } catch {
      return false;
    }
  });
}

test.for([null, "12.22.9", "18.20.4"])(
  "with Node %s on PATH, the one that built jobgauge measures",
  async (version) => {
    const result = await execute(runCommand(SAYS_RAN), { env: { PATH: version ? oldNode(version) : "" } });
    expect(result).toMatchObject(RAN);
    expect(summaryIn(result).complete).toBe(true);
  },
);

test("an installation that knows no Node passes over old ones, and remembers the one that it finds", async () => {
  const installed = publicInstallation();
  const good = folderWithNode(`echo >>"$0.used"; exec "${process.execPath}" "$@"`);
  const PATH = [oldNode("18.20.4"), oldNode("22.11.0"), good].join(":");
  expect(await execute([installed.jobgauge, "report", "--help"], { env: { PATH } })).toMatchObject({ code: 0 });
  rmSync(join(good, "node.used"));
  const result = await execute([installed.jobgauge, "run", "--summary", "-", ...SAYS_RAN], { env: { PATH: "" } });
  expect(summaryIn(result).exit?.code).toBe(3);
  expect(existsSync(join(good, "node.used"))).toBe(true);
});

test("with no Node at all, the command runs and the warning says how to supply one", async (context) => {
  needsRoot(context);
  const installed = publicInstallation();
  const hideNodes = `for node in /usr/bin/node /usr/local/bin/node; do [ ! -e $node ] || mount --bind /dev/null $node; done`;
  const run = ["env", "-i", "PATH=", installed.jobgauge, "run", ...SAYS_RAN];
  expect(await execute(["unshare", "--mount", "sh", "-ec", `${hideNodes}; exec "$@"`, "sh", ...run])).toMatchObject({
    ...RAN,
    stderr: expect.stringMatching(/JOBGAUGE_NODE.*unmeasured/s),
  });
});

test("if the addon cannot be loaded, the command runs", async () => {
  const installed = publicInstallation();
  cpSync(join(root, "package.json"), join(installed.folder, "dist/native/jobgauge.node"));
  expect(await execute([installed.jobgauge, "run", ...SAYS_RAN])).toMatchObject({
    ...RAN,
    stderr: expect.stringMatching(/cannot load the native sampler.*unmeasured/s),
  });
});

test("without Node, the launcher finds the command after every option that run has", async () => {
  const options = define({ out: 1, error: 2 }).options.flatMap(({ long, short, required }) =>
    [long, short].flatMap((flag) => (flag === undefined ? [] : required ? [flag, "x", `${flag}=x`] : [flag])),
  );
  expect(options).toContain("--summary");
  const result = await execute([jobgauge, "run", ...options, ...SAYS_RAN], { env: BROKEN_NODE, cwd: scratchFolder() });
  expect(result).toMatchObject(RAN);
});

test.for([
  { SLURM_JOB_ID: "42", SLURM_JOB_NAME: "a/b", SLURM_ARRAY_JOB_ID: "40", SLURM_ARRAY_TASK_ID: "12", PMI_RANK: "5" },
  { SLURM_JOB_ID: "42", SLURM_JOB_NAME: "..", SLURM_STEP_ID: "1", SLURM_PROCID: "7", SLURM_NODEID: "2" },
  { PBS_JOBID: "7[2].head", PBS_JOBNAME: "1st", PBS_ARRAY_ID: "7[].head", PBS_ARRAY_INDEX: "2", PBS_TASKNUM: "1" },
])("without Node, an earlier summary is still set aside: %j", async (variables) => {
  const [cwd, env] = [scratchFolder(), { ...variables, ...BROKEN_NODE, USER: "alice" }];
  const pattern = "%A %3a %b %h %J %5j %N %n %s %t %u %4x %% %q.json";
  const name = expandName(pattern, env);
  writeFileSync(join(cwd, name), "earlier");
  expect(await execute([jobgauge, "run", "--summary", pattern, ...SAYS_RAN], { cwd, env })).toMatchObject(RAN);
  expect(readdirSync(cwd)).toEqual([`${name}.jobgauge-old`]);
});

test("a Node that hangs as it starts is killed, and the command runs", async () => {
  const folder = folderWithNode(`[ "$1" = --version ] || exec tail -f "$0"`);
  const env = { ...process.env, JOBGAUGE_NODE: join(folder, "node") };
  expect(await execute([jobgauge, "run", ...SAYS_RAN], { env })).toMatchObject({
    ...RAN,
    stderr: expect.stringContaining("hung as it started"),
  });
  expect(processesWith(folder)).toEqual([]);
});

test.for([
  { limits: "-s 2097152 -v 8388608", isMeasured: true },
  { limits: "-u 6", isMeasured: false },
  { limits: "-d 30000", isMeasured: false },
  { limits: "-n 12", isMeasured: false },
])("under ulimit $limits the command runs, and nothing is left", async ({ limits, isMeasured }, context) => {
  needsRoot(context);
  const installed = publicInstallation();
  // The limit on processes is for all of a user's, so this test has a user to itself.
  const asOwnUser = asNobody([]).map((word) => word.replace("65534", "65432"));
  const limited = ["bash", "-c", `ulimit ${limits}; exec "$@"`, "bash"];
  const result = await execute([...asOwnUser, ...limited, installed.jobgauge, "run", ...SAYS_RAN]);
  expect(result).toMatchObject({
    ...RAN,
    stderr: expect.stringMatching(isMeasured ? /request/ : /request|unmeasured/),
  });
  expect(processesWith(installed.folder)).toEqual([]);
});

test.for([5, 10, 16, 40])("with a pids.max of %i the command runs, and nothing is left", async (most, context) => {
  needsRoot(context);
  const own = /^\d+:pids:(.*)/m.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1];
  needs(context, own === undefined ? "this needs the pids controller of cgroup v1" : null);
  const dir = join("/sys/fs/cgroup/pids", own ?? "", `jobgauge-test-${process.pid}-${most}`);
  mkdirSync(dir);
  onTestFinished(() => rmdirSync(dir));
  writeFileSync(join(dir, "pids.max"), String(most));
  const forks = ["sh", "-c", "echo ran | cat; exit 3"];
  const result = await execute(["sh", "-ec", 'echo 0 >"$0/cgroup.procs"; exec "$@"', dir, jobgauge, "run", ...forks]);
  expect(result).toMatchObject({ ...RAN, stderr: expect.stringMatching(most > 32 ? /request/ : /unmeasured/) });
  expect(readFileSync(join(dir, "cgroup.procs"), "utf8")).toBe("");
});
