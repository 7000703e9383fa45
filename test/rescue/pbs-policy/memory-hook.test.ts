// integrations/pbs/memory_hook.py, with a stand-in for OpenPBS's module. test/real/pbs-policy runs it in the real one.
import { chmodSync, mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { MiB } from "../../../src/base/units.js";
import { policyJournal } from "../../../src/rescue/pbs-policy/records.js";
import { root } from "../../harness/build-workload.js";
import { needsProgram, scratchFolder } from "../../harness/fixtures.js";
import { execute } from "../../harness/process.js";

const job = (id: string, changes: object = {}) => ({
  id,
  substate: 42,
  run_count: 1,
  exec_vnode: "(node01:ncpus=1:mem=51200kb)+(node02:ncpus=1:mem=51200kb)",
  Resource_List: { mem: "100mb" },
  resources_used: { mem: "102401kb", vmem: "1gb" },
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
  return { code, log: stdout, suspended: stderr.replaceAll("-s suspend ", "").match(/.+/g) ?? [] };
}

test("it suspends the running jobs that use more than they may, whatever becomes of the others", async (context) => {
  const jobs = [
    job("odd", { resources_used: { mem: "lots" } }),
    job("refused"),
    job("over"),
    job("exact", { resources_used: { mem: "100mb" } }),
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
    log: expect.stringContaining("suspending no jobs"),
  });
});
