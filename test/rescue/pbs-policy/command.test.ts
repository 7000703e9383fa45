// `jobgauge pbs memory-policy` itself, with executables in place of PBS and a real mail server.
import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { applyMemoryPolicy, type Outcome } from "../../../src/api/pbs.js";
import { root } from "../../harness/build-workload.js";
import { execute, type Finished, jobgauge, Running } from "../../harness/process.js";
import { startSmtp } from "../../harness/smtp.js";
import { StandIns } from "../../stand-ins/pbs/install.js";
import { type FakeJob, fakeJob, fakeWorld, MB } from "../../stand-ins/pbs/world.js";
import { RAISED_KB } from "./simulation.js";

const filler = (): FakeJob => fakeJob(99, { state: "R", memKb: 3900 * MB });
const journalOf = (pbs: StandIns): string => join(pbs.stateDir, "memory-policy.json");

/** It finds the commands on PATH. */
function start(pbs: StandIns, options: string[], smtp?: string): Running {
  const config = join(pbs.folder, "jobgauge.toml");
  const mail = smtp
    ? `[mail]\nsmtp = "${smtp}"\nadmin = "hpc@example.org"\ndomain = "example.org"\nfinger = false`
    : "";
  writeFileSync(config, `[policy]\nstate_dir = "${pbs.stateDir}"\n${mail}`);
  const env = { PATH: `${pbs.bin}:${process.env.PATH}` };
  return new Running([jobgauge, "pbs", "memory-policy", "--json", "--config", config, ...options], { env });
}

function once(pbs: StandIns, options: string[] = [], smtp?: string): Promise<Finished> {
  return start(pbs, ["--once", ...options], smtp).finish();
}

function outcomesIn({ stdout }: Finished): Outcome[] {
  return (stdout.match(/.+/g) ?? []).map((line) => JSON.parse(line));
}

test("on Torque it raises and resumes a job, logs the figures, and mails the owner and the admin once", async () => {
  const { address, mails } = await startSmtp();
  const pbs = new StandIns(fakeWorld("torque-2.5", [fakeJob(1), fakeJob(2, { usedKb: null })]));
  const first = await once(pbs, ["--increment", "50M"], address);
  expect(first).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/1.node01: resume.*200 MiB.*150 MiB of 100 MiB/),
  });
  expect(outcomesIn(first)).toMatchObject([
    { job: "1.node01", action: "resume", raisedToBytes: 200 * 2 ** 20 },
    { job: "2.node01", action: "skip", raisedToBytes: null },
  ]);
  expect(pbs.world.jobs).toMatchObject([{ state: "R", memKb: 200 * MB }, { state: "S" }]);
  expect(await once(pbs, ["--verbosity", "quiet"], address)).toMatchObject({ code: 0, stderr: "" });
  expect(mails).toMatchObject([
    { recipients: ["alice@example.org", "hpc@example.org"], subject: "Job 1.node01 was resumed" },
  ]);
});

test("with nothing configured, it finds the commands through pbs.conf and mails the owner through sendmail", async () => {
  const pbs = new StandIns(fakeWorld("openpbs", [fakeJob(1), filler()]));
  const [PBS_CONF_FILE, first] = [join(pbs.folder, "pbs.conf"), join(pbs.folder, "first")];
  writeFileSync(PBS_CONF_FILE, `PBS_EXEC=${pbs.folder}\n`);
  // PATH has only what the stand-ins need, so that neither the host's PBS nor its sendmail is found.
  mkdirSync(first);
  for (const path of [join(pbs.bin, "sendmail"), which.sync("flock"), which.sync("cat")]) {
    symlinkSync(path, join(first, basename(path)));
  }
  const words = ["--once", "--policy", "requeue", "--config", "/dev/null", "--state-dir", pbs.stateDir];
  const command = [process.execPath, join(root, "dist/cli/main.cjs"), "pbs", "memory-policy", ...words];
  expect(await execute(command, { env: { PATH: first, PBS_CONF_FILE } })).toMatchObject({ code: 0 });
  expect(readFileSync(pbs.mailFile, "utf8")).toMatch(/ -- alice\n.*^To: <?alice>?$.*Job 1.node01 was requeued/ms);
});

test("after kill -9 between qrerun and qalter, the next process raises the job and releases it", async () => {
  const { address, mails } = await startSmtp();
  const jobs = [fakeJob(1, { mailUsers: "a@example.net" }), filler()];
  const pbs = new StandIns(fakeWorld("openpbs-release", jobs, { killAfter: "qrerun" }));
  expect(await once(pbs, ["--policy", "requeue"], address)).toMatchObject({ signal: "SIGKILL" });
  expect([pbs.world.jobs[0]?.state, mails]).toEqual(["H", []]);
  expect(await once(pbs, [], address)).toMatchObject({ code: 0 });
  expect(pbs.world).toMatchObject({ jobs: [{ state: "Q", holds: "", memKb: RAISED_KB }, {}], reruns: [{}] });
  expect(mails).toMatchObject([
    { recipients: ["a@example.net", "hpc@example.org"], subject: "Job 1.node01 was requeued" },
  ]);
});

test("a dry run changes, writes and sends nothing, and debug shows each command", async () => {
  const { address, mails } = await startSmtp();
  const pbs = new StandIns(fakeWorld("torque-6.1", [fakeJob(1)]));
  const run = await once(pbs, ["--dry-run", "--verbosity", "debug"], address);
  expect(outcomesIn(run)).toMatchObject([{ action: "resume", raisedToBytes: RAISED_KB * 1024 }]);
  expect(run.stderr).toMatch(/qstat -x -t exited 0.*dry run: 1.node01: resume/s);
  expect([pbs.world.jobs, mails, existsSync(pbs.stateDir)]).toEqual([[fakeJob(1)], [], false]);
});

test("the daemon outlasts odd jobs, keeps a second one out, and mails the admin when it is stopped", async () => {
  const { address, mails } = await startSmtp();
  const pbs = new StandIns(fakeWorld("openpbs", [fakeJob(1, { overrides: { exec_vnode: "?" } })]));
  const daemon = start(pbs, ["--interval", "100ms", "--error-limit", "1"], address);
  for (let pass = 0; pass < 2; pass++) await daemon.until("cannot be read");
  expect(await once(pbs)).toMatchObject({ code: 1, stderr: expect.stringContaining("another jobgauge is using") });
  daemon.child.kill("SIGTERM");
  expect(await daemon.finished).toMatchObject({ code: 0 });
  expect(mails).toMatchObject([{ recipients: ["hpc@example.org"], body: expect.stringContaining("SIGTERM") }]);
});

test("with the server down, the daemon stops at the error limit and mails the admin", async () => {
  const { address, mails } = await startSmtp();
  const pbs = new StandIns(fakeWorld("openpbs", [fakeJob(1)], { down: true }));
  expect(await start(pbs, ["--interval", "100ms", "--error-limit", "2"], address).finished).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/1 of 2 in a row.*error limit is reached.*cannot connect to server/s),
  });
  expect(mails).toMatchObject([
    { recipients: ["hpc@example.org"], body: expect.stringContaining("2 passes in a row") },
  ]);
});

test("--once counts failed passes across processes, and mails the admin only on reaching the limit", async () => {
  const { address, mails } = await startSmtp();
  const pbs = new StandIns(fakeWorld("torque-2.5", [], { down: true }));
  for (const mailed of [0, 1, 1]) {
    expect([(await once(pbs, ["--error-limit", "2"], address)).code, mails.length]).toEqual([1, mailed]);
  }
});

test("a mail server that refuses connections blocks nothing, and the mail goes out later", async () => {
  const busy = await startSmtp({
    onConnect: (_, done) => done(Object.assign(new Error("busy"), { responseCode: 421 })),
  });
  const { address, mails } = await startSmtp();
  const pbs = new StandIns(fakeWorld("torque-2.5", [fakeJob(1)]));
  expect(await once(pbs, [], busy.address)).toMatchObject({ code: 0, stderr: expect.stringContaining("cannot mail") });
  expect(pbs.world.jobs[0]?.state).toBe("R");
  await once(pbs, [], address);
  expect(mails).toMatchObject([{ subject: "Job 1.node01 was resumed" }]);
});

test.for([
  [["--increment", "300000"], /--increment.*with its unit/],
  [["--policy", "kill"], /wait or requeue/],
] as const)("%j is wrong usage", async ([options, message]) => {
  const run = await execute([jobgauge, "pbs", "memory-policy", ...options], { env: { PATH: process.env.PATH } });
  expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test("--help has an example", async () => {
  const { stdout } = await execute([jobgauge, "pbs", "memory-policy", "--help"], { env: { PATH: process.env.PATH } });
  expect(stdout).toMatch(/^Usage:.*Example.*--once --dry-run/s);
});

function apply(pbs: StandIns, options: Parameters<typeof applyMemoryPolicy>[0] = {}): Promise<Outcome[]> {
  return applyMemoryPolicy({
    stateDir: pbs.stateDir,
    mail: { sendmail: false },
    ...options,
    pbs: { binDir: pbs.bin, ...options.pbs },
  });
}

function withJournal(jobs: FakeJob[]): StandIns {
  const pbs = new StandIns(fakeWorld("openpbs", jobs));
  cpSync(join(import.meta.dirname, "../../fixtures/pbs/journal-format-1"), pbs.stateDir, { recursive: true });
  chmodSync(pbs.stateDir, 0o700);
  return pbs;
}

test("a journal of format 1 gives its waits, its half-done restart, its allowance and its mail", async () => {
  const { address, mails } = await startSmtp();
  const pbs = withJournal([fakeJob(1), fakeJob(2, { state: "H", holds: "s" }), fakeJob(3), filler()]);
  expect(await apply(pbs, { mail: { smtp: address, finger: false } })).toMatchObject([
    { job: "1.node01", action: "requeue", reason: expect.stringContaining("is over") },
    { job: "3.node01", action: "skip", reason: expect.stringContaining("150 MiB of 443 MiB") },
  ]);
  expect(pbs.world.jobs[1]).toMatchObject({ state: "Q", holds: "", memKb: RAISED_KB });
  expect(mails).toMatchObject([{ recipients: ["alice@example.org"], subject: "Job 1.node01 is waiting for memory" }]);
});

test.for([
  ['{"format":1,"state":{"failedPa', "STATE_UNUSABLE"],
  ['{"format":2,"state":{}}', "FORMAT_TOO_NEW"],
] as const)("the journal %s is refused and kept, and no job is touched", async ([text, code]) => {
  const pbs = withJournal([fakeJob(1)]);
  writeFileSync(journalOf(pbs), text);
  await expect(apply(pbs)).rejects.toMatchObject({ code });
  expect([readFileSync(journalOf(pbs), "utf8"), pbs.world.calls]).toEqual([text, []]);
});

test("a command that hangs, or is missing, fails the pass and is named", async () => {
  const pbs = new StandIns(fakeWorld("torque-2.5", []));
  writeFileSync(join(pbs.bin, "qstat"), "#!/bin/sh\nexec sleep 600\n");
  await expect(apply(pbs, { pbs: { timeoutMs: 100 } })).rejects.toMatchObject({ code: "PROGRAM_TIMED_OUT" });
  rmSync(join(pbs.bin, "qstat"));
  await expect(apply(pbs)).rejects.toThrow(/qstat.*pbs.bin_dir/);
});

test.for([
  { incrementBytes: 0 },
  { maxWaitMs: Number.NaN },
  { mail: { admin: "-oQ/tmp" } },
  { stateDir: "", dryrun: true },
])("the library refuses %j", async (options) => {
  await expect(applyMemoryPolicy(options)).rejects.toMatchObject({ code: "BAD_OPTION" });
});
