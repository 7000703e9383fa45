// integrations/pbs/memory_hook.py, with a stand-in for OpenPBS's module. test/real/pbs-policy runs it in the real one.
import { chmodSync, mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { MiB } from "../../../src/base/units.js";
import { policyJournal } from "../../../src/rescue/pbs-policy/records.js";
import { suspensionsFile } from "../../../src/rescue/pbs-policy/suspensions.js";
import { root } from "../../harness/build-workload.js";
import { needsProgram, scratchFolder } from "../../harness/fixtures.js";
import { execute, Running } from "../../harness/process.js";

const job = (id: string, changes: object = {}) => ({
  id,
  substate: 42,
  run_count: 1,
  exec_vnode: "(node01:ncpus=1:mem=51200kb)+(node02:ncpus=1:mem=51200kb)",
  Resource_List: { mem: "100mb" },
  resources_used: { mem: "102401kb", vmem: "1gb", jobgauge_mem: "102401kb" },
  ...changes,
});

async function runHook(context: TestContext, jobs: object[], spoil: (journal: string) => void = () => {}) {
  const python = needsProgram(context, "python3");
  const folder = scratchFolder();
  const [journal, config] = [join(folder, "memory-policy.json"), join(folder, "hook.json")];
  const allowances = ["allowed", "rerun"].map((id) => ({
    id,
    run: 1,
    allowed: { mem: 200 * MiB },
    unraisable: false,
    rescue: null,
  }));
  policyJournal(folder).write({ failedPasses: 0, jobs: allowances, outbox: [] });
  spoil(journal);
  writeFileSync(config, JSON.stringify({ journal }));
  mkdirSync(join(folder, "bin"));
  writeFileSync(join(folder, "bin/qsig"), '#!/bin/sh\n[ "$3" != refused ] && echo "$@" >&2\n', { mode: 0o755 });
  const PYTHONPATH = join(root, "test/stand-ins/pbs/hook");
  const env = {
    ...process.env,
    PYTHONPATH,
    PBS_EXEC: folder,
    PBS_HOOK_CONFIG_FILE: config,
    JOBS: JSON.stringify(jobs),
  };
  const { code, stdout, stderr } = await execute([python, "-B", join(root, "integrations/pbs/memory_hook.py")], {
    env,
  });
  const recorded = (suspensionsFile(folder).read() ?? []).map(({ id }) => id);
  return { code, log: stdout, recorded, suspended: stderr.replaceAll("-s suspend ", "").match(/.+/g) ?? [] };
}

test("it suspends the running jobs that use more than they may, whatever becomes of the others", async (context) => {
  const jobs = [
    job("odd", { resources_used: { mem: "lots", jobgauge_mem: "1gb" } }),
    job("refused"),
    job("over"),
    job("exact", { resources_used: { mem: "100mb", jobgauge_mem: "1gb" } }),
    job("cache", {
      Resource_List: { vmem: "1gb" },
      resources_used: { mem: "9gb", vmem: "9gb", jobgauge_mem: "100mb" },
    }),
    job("unmeasured", { resources_used: { mem: "9gb" } }),
    job("new", { resources_used: {} }),
    job("no-request", { exec_vnode: "(node01:ncpus=1)", Resource_List: {} }),
    job("vmem", { exec_vnode: "(node01:vmem=512mb)", Resource_List: { vmem: "512mb" } }),
    job("preempted", { substate: 45 }),
    job("subjob-of-raised-array", { Resource_List: { mem: "1gb" } }),
    job("allowed"),
    job("rerun", { run_count: 2 }),
  ];
  expect(await runHook(context, jobs)).toEqual({
    code: 0,
    suspended: ["over", "vmem", "subjob-of-raised-array", "rerun"],
    recorded: ["over", "rerun", "subjob-of-raised-array", "vmem"],
    log: expect.stringMatching(/cannot judge or suspend odd.*cannot judge or suspend refused/s),
  });
});

test.for<[string, (journal: string) => void]>([
  ["is missing", (journal) => rmSync(journal)],
  ["is old", (journal) => utimesSync(journal, 0, 0)],
  ["can be written by others", (journal) => chmodSync(journal, 0o666)],
  ["has a newer format", (journal) => writeFileSync(journal, '{"format":2}')],
  [
    "says that the policy is failing",
    (journal) => writeFileSync(journal, '{"format":1,"state":{"failedPasses":1,"jobs":[]}}'),
  ],
])("it suspends nothing if the journal %s", async ([, spoil], context) => {
  expect(await runHook(context, [job("over")], spoil)).toEqual({
    code: 0,
    suspended: [],
    recorded: [],
    log: expect.stringContaining("suspending no jobs"),
  });
});

test("it remembers a job only for as long as that stays suspended", async (context) => {
  const within = { resources_used: { mem: "1mb", jobgauge_mem: "1mb" } };
  const jobs = [job("still", { substate: 43 }), job("resumed", within), job("admins", { substate: 43 })];
  const earlier = ["still", "resumed", "gone"].map((id) => ({ id, run: 1, used: { mem: 150 * MiB } }));
  const done = await runHook(context, jobs, (journal) => suspensionsFile(dirname(journal)).write(earlier));
  expect(done).toMatchObject({ suspended: [], recorded: ["still"] });
});

test("on a node it measures a job's own memory, without a file that the job has mapped", async (context) => {
  const python = needsProgram(context, "python3");
  const program = [
    "import mmap, os, sys",
    "file = open(sys.argv[1], 'w+b')",
    "file.truncate(100 << 20)",
    "mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)",
    "mapped.find(b'x')",
    "held = b'x' * (50 << 20)",
    "print('held', flush=True)",
    "sys.stdin.read()",
  ];
  // The file is beside the build, because a scratch folder may be on a tmpfs, whose pages are not cache.
  const [id, file] = [`${process.pid}.node01`, join(root, `build/mapped-${process.pid}`)];
  onTestFinished(() => rmSync(file, { force: true }));
  const env = { PATH: process.env.PATH, PBS_JOBID: id };
  await new Running(["setsid", "--wait", python, "-c", program.join("\n"), file], { env }).until("held");

  const measured = async (euser: string): Promise<number> => {
    const JOBS = JSON.stringify([job(id, { euser })]);
    const { stdout } = await execute([python, "-B", join(root, "integrations/pbs/memory_hook.py")], {
      env: { PATH: process.env.PATH, PYTHONPATH: join(root, "test/stand-ins/pbs/hook"), ON_NODE: "", JOBS },
    });
    return Number.parseInt(stdout, 10) / 1024;
  };
  // Python itself needs a few MiB.
  expect(await measured(userInfo().username)).toSatisfy((mebibytes: number) => mebibytes >= 50 && mebibytes < 65);
  expect(await measured("daemon")).toBe(0);
});
