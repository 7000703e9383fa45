// What the agent learns from a real Slurm.
import { chmodSync, chownSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Agent, expectFiled, jobsIn } from "../harness/agent.js";
import { MiB, requestMiB } from "../harness/figures.js";
import { NOBODY, scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge } from "../harness/process.js";
import { submit } from "../harness/slurm.js";

test("jobs have their names, steps, arrays and states, whatever their owners call them", async () => {
  const stateDir = join(scratchFolder(), "state");
  const name = 'a|b\n1|1|N/A "é" Name=x';
  const script = "srun -J 'bwa mem' sh -c 'echo in; until [ -e go ]; do sleep 0.05; done'; srun sleep 600";
  const named = await submit(script, "--job-name", name, "--account=lab", "--time=90", "--mem-per-cpu=150M");
  const element = await submit(script, "--array=5", "--mem=100M");
  for (const job of [named, element]) await expect.poll(job.output).toContain("in");
  // The steps of these two are asked for together, and the later step alone.
  await new Agent(["env", "SQUEUE_USERS=root", jobgauge, "agent", "--listen", "0", "--state-dir", stateDir]).ready();
  const stepNames = async (id = named.id) => (await jobsIn(stateDir, id))[0]?.job?.stepNames;
  for (const { id } of [named, element])
    await expect.poll(() => stepNames(id), { interval: 100 }).toEqual({ "step 0": "bwa mem" });
  writeFileSync(join(named.folder, "go"), "");
  await expect.poll(stepNames, { interval: 100 }).toEqual({ "step 0": "bwa mem", "step 1": "sleep" });
  await execute(["scancel", named.id, element.id]);
  expect(await expectFiled(stateDir, named.id)).toMatchObject({
    cpus: 1,
    request: { guess: true },
    job: {
      name,
      user: "nobody",
      account: "lab",
      timeLimitSeconds: 5400,
      requestedBytes: 150 * MiB,
      asked: { memoryPerCpuBytes: 150 * MiB, isPerCpu: true },
      state: "cancelled",
    },
  });

  const array = await submit("sleep 1; exit $((SLURM_ARRAY_TASK_ID - 1))", "--array=1-2", "--mem=100M");
  await array.ended();
  expect((await expectFiled(stateDir, `${array.id}_1`)).job).toMatchObject({
    arrayId: array.id,
    timeLimitSeconds: null,
    state: "completed",
  });
  expect((await expectFiled(stateDir, `${array.id}_2`)).job).toMatchObject({ id: array.id, state: "failed" });
  expect(await jobsIn(stateDir, array.id)).toHaveLength(2);
});

test("the agent's request covers what a job's step asks for", async () => {
  const stateDir = join(scratchFolder(), "state");
  const job = await submit("srun --mem=700M sh -c 'echo in; until [ -e go ]; do sleep 0.05; done'", "--mem=2G");
  await expect.poll(job.output).toContain("in");
  await new Agent([jobgauge, "agent", "--listen", "0", "--state-dir", stateDir]).ready();
  writeFileSync(join(job.folder, "go"), "");
  const filed = await expectFiled(stateDir, job.id);
  expect([filed.request.memoryBytes, filed.request.guess, filed.job?.asked]).toEqual([704 * MiB, false, undefined]);
});

test.for([
  ["asks for memory and ends at once", "srun --mem=700M sleep 0.2", "--mem=2G", 700, 720],
  ["has the memory of one CPU of two", "srun --exact -n1 workload take:300 rest:1500", "--mem-per-cpu=1000M", 720, 900],
] as const)("the agent's request covers a brief step that %s", async ([, step, memory, least, most]) => {
  const stateDir = join(scratchFolder(), "state");
  await new Agent([jobgauge, "agent", "--listen", "0", "--state-dir", stateDir]).ready();
  const job = await submit(`workload take:100 rest:2500; ${step}`, "--ntasks=2", memory);
  const mebibytes = requestMiB(await expectFiled(stateDir, job.id));
  expect(mebibytes).toBeGreaterThanOrEqual(least);
  expect(mebibytes).toBeLessThanOrEqual(most);
});

test("the agent's request allows for a job's script and for sbatch's command line", async () => {
  const stateDir = join(scratchFolder(), "state");
  await new Agent([jobgauge, "agent", "--listen", "0", "--state-dir", stateDir]).ready();
  const script = "until [ -e go ]; do sleep 0.05; done; workload take:$((SLURM_MEM_PER_NODE - 1000))";
  const job = await submit(script, "--mem=1G", "--time=60", "--time-min=40", "--array=3");
  await expect
    .poll(async () => (await jobsIn(stateDir, job.id))[0]?.job?.memoryVariable, { interval: 100 })
    .toBeDefined();
  writeFileSync(join(job.folder, "go"), "");
  const { request } = await expectFiled(stateDir, job.id);
  expect(request).toMatchObject({ memoryBytes: 1024 * MiB, timeSeconds: 2400, guess: false });
});

test("the agent follows scripts with the rights of their job's owner, however short the job", async () => {
  const stateDir = join(scratchFolder(), "state");
  await new Agent([jobgauge, "agent", "--listen", "0", "--state-dir", stateDir]).ready();
  const folder = scratchFolder();
  chmodSync(folder, 0o755);
  const sizing = "SIZE=$((SLURM_MEM_PER_NODE - 900))";
  writeFileSync(join(folder, "own"), sizing, { mode: 0o600 });
  chownSync(join(folder, "own"), NOBODY, NOBODY);
  writeFileSync(join(folder, "secret"), sizing, { mode: 0o640 });

  const wait = "until [ -e go ]; do sleep 0.05; done";
  const byVariable = await submit(`. $SETTINGS/own; ${wait}`, "--mem=1G", `--export=SETTINGS=${folder}`);
  await expect.poll(async () => (await jobsIn(stateDir, byVariable.id))[0]?.job?.areScriptsRead).toBe(true);
  writeFileSync(join(byVariable.folder, "go"), "");
  const brief = await submit(`cd ${folder}; . ./own; sleep 0.1`, "--mem=1G");
  const refused = await submit(`. ${folder}/secret; sleep 0.1`, "--mem=1G");
  const keeps = { memoryBytes: 1024 * MiB, guess: false };
  for (const { id } of [byVariable, brief]) expect((await expectFiled(stateDir, id)).request).toMatchObject(keeps);
  const filed = await expectFiled(stateDir, refused.id);
  expect([filed.job?.areScriptsRead, filed.job?.memoryVariable]).toEqual([true, undefined]);
  expect(requestMiB(filed)).toBeLessThan(100);
});

test("the agent's time allows for a signal that only Slurm's accounts show, and is kept without them", async () => {
  const start = async (conf: string) => {
    const stateDir = join(scratchFolder(), "state");
    const words = ["env", `SLURM_CONF=${process.env.SANDBOX}/${conf}`, jobgauge, "agent", "--listen", "0"];
    await new Agent([...words, "--state-dir", stateDir]).ready();
    return stateDir;
  };
  const stateDirs = await Promise.all(["accounts.conf", "slurm.conf"].map(start));
  const ids = [];
  for (const options of [["--signal=USR1@900", "--array=4"], []]) {
    ids.push((await submit("srun sleep 0.5", "--mem=100M", "--time=60", ...options)).id);
  }
  ids.push((await submit("sleep 0.5", "--mem=100M", "--time=60")).id);
  const requests = [];
  for (const dir of stateDirs) for (const id of ids) requests.push((await expectFiled(dir, id)).request);
  const times = requests.map(({ timeSeconds }) => timeSeconds);
  expect(times, JSON.stringify(requests.map(({ reasons }) => reasons))).toEqual([1080, 120, 120, 3600, 3600, 120]);
});
