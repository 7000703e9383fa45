// Each trial sizes a whole script, and submits it again with the printed line after its own options.
import { expect, test } from "vitest";
import { MiB, requestMiB } from "../harness/figures.js";
import { isGuest } from "../harness/guest.js";
import { execute } from "../harness/process.js";
import { AWAIT_ACCOUNTS, restartNow, submit } from "../harness/slurm.js";

/** `meet A B` goes on once `meet B A` runs too, so two steps that run in turn fail. */
const MEET = `printf '%s\\n' 'touch $1; until [ -e $2 ]; do sleep 0.05; done; exec workload take:$3 rest:700' >meet`;
const meeting = (options: string, first: number, second: number): string =>
  `timeout 20 srun ${options} sh meet a b ${first} & timeout 20 srun ${options} sh meet b a ${second} && wait $!`;

/** No line of the job's own script has the name of the variable. */
const SETTINGS = "printf 'SIZE=$((SLURM_MEM_%s - 900))' PER_NODE >settings";
const WRAPPER = "mkdir tools; printf 'test $((SLURM_MEM_%s - 900)) -gt 0' PER_NODE >tools/align; chmod +x tools/align";

async function runAt(script: string, options: string) {
  const body = `${MEET}\n${SETTINGS}\n${WRAPPER}\ncat >body <<'END'\n${script}\nEND\njobgauge run --summary summary.json -- bash body`;
  const job = await submit(body, "--time=10", ...options.split(" "));
  await job.ended();
  return { output: job.output(), summary: job.summary(), line: /request {2}(.*?) {2}/.exec(job.output())?.[1] };
}

const TRIALS = [
  {
    job: "steps of unequal size, each with the memory of its own CPU",
    options: "--ntasks=2 --mem-per-cpu=1000M",
    script: meeting("--exact -n1", 300, 20),
    line: /^--mem-per-cpu=(3[6-9]|4\d)\dM /,
    onV2: true,
  },
  {
    job: "a step on one CPU of a whole node",
    options: "--exclusive --cpus-per-task=1 --mem-per-cpu=1000M",
    script: "srun -c1 workload take:300 rest:500",
    line: /^--mem-per-cpu=(3[6-9]|4\d)\dM /,
  },
  {
    job: "a step on one of two GPUs",
    options: "--ntasks=2 --gres=gpu:2 --mem-per-gpu=1000M",
    script: "srun --exact -n1 --gres=gpu:1 workload take:300 rest:500",
    line: /^--mem-per-gpu=(3[6-9]|4\d)\dM /,
  },
  {
    job: "one thread with two helpers of one name",
    options: "--mem=1G --cpus-per-task=2",
    script: "workload spin:2000 | cat | cat",
    line: /--cpus-per-task=1 /,
  },
  {
    job: "a step that asks for memory",
    options: "--mem=2G",
    script: "srun --mem 1G workload take:50 rest:500",
    line: /^--mem=1G /,
  },
  {
    job: "a step that asks for CPUs",
    options: "--mem=1G --cpus-per-task=2",
    script: "srun -c 2 workload spin:2000",
    line: /--cpus-per-task=2 /,
  },
  {
    job: "steps that ask for memory side by side",
    options: "--mem=1G --ntasks=2",
    script: meeting("--exact -n1 --mem=400M", 100, 20),
    line: /^--mem=800M /,
  },
  {
    job: "idle steps side by side",
    options: "--mem-per-cpu=500M --cpus-per-task=2",
    script: meeting("--exact -n1 -c1", 20, 20),
    line: /--cpus-per-task=2 /,
  },
  {
    job: "a step that takes what the job has",
    options: "--mem=2G --cpus-per-task=2",
    script: "srun workload take:50 spin:2000 rest:100",
    line: /^--mem=\d\dM --cpus-per-task=1 |^--mem=1[01]\dM --cpus-per-task=1 /,
  },
  {
    job: "a worker for each CPU, each of which mostly waits",
    options: "--mem=1G --cpus-per-task=2",
    script: "seq 4 | xargs -P $SLURM_CPUS_PER_TASK -I{} workload rest:1000",
    line: /--cpus-per-task=2 /,
  },
  {
    job: "a script that would take a new variable for its CPUs",
    options: "--mem=1G --ntasks=2",
    script: 'test -z "$SLURM_CPUS_PER_TASK"',
    line: /^--mem=\d+M --time=/,
  },
  {
    job: "a script that works out a size from the job's memory",
    options: "--mem=1G",
    script: "test $((SLURM_MEM_PER_NODE - 900)) -gt 0 && workload take:$((SLURM_MEM_PER_NODE - 900))",
    line: /^--mem=1G /,
  },
  {
    job: "a script whose settings are in another",
    options: "--mem=1G",
    script: ". ./settings && test $SIZE -gt 0",
    line: /^--mem=1G /,
  },
  {
    job: "a script that runs a wrapper from a folder that it puts on the PATH",
    options: "--mem=1G",
    script: "TOOLS=$PWD/tools; PATH=$TOOLS:$PATH; align",
    line: /^--mem=1G /,
  },
  {
    job: "a script that works from the time that is left",
    options: "--mem=1G --time=90",
    script: "squeue -h -j $SLURM_JOB_ID -o %L | grep '^1:'",
    line: /--time=01:30:00/,
  },
  {
    job: "a script that sets the memory of its steps",
    options: "--mem=1G",
    script: "export SLURM_MEM_PER_NODE=800\nsrun workload take:20",
    line: /^--mem=1G /,
  },
  {
    job: "a script that leaves one CPU spare",
    options: "--mem=1G --cpus-per-task=2",
    script: "test $((SLURM_CPUS_PER_TASK - 1)) -gt 0 && workload spin:2000",
    line: /--cpus-per-task=2 /,
  },
  {
    job: "more tasks than CPUs",
    options: "--ntasks=4 --overcommit --mem=1G",
    script: "srun workload take:20 rest:500 spin:300",
    line: /^--mem=\d+M --time=/,
  },
];

test.for(TRIALS.filter(({ onV2 }) => onV2 || !isGuest))(
  "the line holds for $job",
  async ({ options, script, line }) => {
    const first = await runAt(script, options);
    expect([first.summary.exit?.code, first.line], first.output).toEqual([0, expect.stringMatching(line)]);
    const second = await runAt(script, `${options} ${first.line}`);
    expect(second.summary, second.output).toMatchObject({ exit: { code: 0 }, oom: { kills: 0 } });
  },
);

test.skipIf(isGuest)("a step that is killed at its share of the job gets twice that share", async () => {
  const { line, output } = await runAt(
    "srun --exact -n1 workload take:100 rest:500 take:200",
    "-n2 --mem-per-cpu=200M",
  );
  expect(line, output).toMatch(/^--mem-per-cpu=400M /);
});

test.skipIf(isGuest)("a job that failed with all of a node's memory is told just that", async () => {
  expect((await runAt("exit 1", "--mem=3000M")).line).toMatch(/^--mem=3000M /);
});

const RUN = "jobgauge run --summary summary.json -- true";

test.skipIf(isGuest)("the time allows for a signal ahead of the limit, wherever it was asked for", async () => {
  const cases = [
    { script: `#SBATCH --signal=B:USR1@300\n${AWAIT_ACCOUNTS}\n${RUN}` },
    { script: `#SBATCH --signal=B:USR1@300\n${AWAIT_ACCOUNTS}\nexec ${RUN}`, option: "--sig=B:USR1@900" },
    { script: `${AWAIT_ACCOUNTS}\ntrap 'exit 1' USR1\n${RUN}`, option: "--signal=B:USR1@1200" },
    { script: `${AWAIT_ACCOUNTS}\nsrun env SLURM_CONF=$SLURM_CONF ${RUN}`, option: "--signal=USR2@600" },
    { script: `${AWAIT_ACCOUNTS}\ntrap 'exit 1' USR1\n${RUN}` },
  ];
  const jobs = [];
  for (const { script, option = "--requeue" } of cases) jobs.push(await submit(script, "--mem=200M", "-t90", option));
  for (const job of jobs) await job.ended();
  // A time of over 20 minutes is rounded up to five.
  expect(jobs.map((job) => job.summary().request.timeSeconds)).toEqual([480, 1080, 1500, 780, 120]);
});

test.skipIf(isGuest).for([
  { script: `trap 'exit 1' USR1\n${RUN}`, seconds: 3600 },
  { script: `exec ${RUN}`, seconds: 3600 },
  { script: `srun ${RUN}`, seconds: 3600 },
  { script: RUN, seconds: 120 },
])("without Slurm's accounts, $script is told $seconds s", async ({ script, seconds }) => {
  const job = await submit(script, "--time=60");
  await job.ended();
  expect(job.summary().request.timeSeconds).toBe(seconds);
});

test.skipIf(isGuest).for([
  { where: "in the script", script: "#SBATCH --time-min=25:30\njobgauge run --no-ask-scheduler -- true", options: [] },
  { where: "on sbatch's command line", script: "jobgauge run -- true", options: ["--time-min=25:30"] },
])("the time is one that Slurm takes beside a --time-min $where", async ({ script, options }) => {
  const job = await submit(script, "--time=60", ...options);
  await job.ended();
  const [time = ""] = /--time=\S+/.exec(job.output()) ?? [];
  expect(time).toBe("--time=00:26:00");
  await (await submit("true", "--time-min=25:30", time)).ended();
});

test.skipIf(isGuest)(
  "a job keeps what it had if exec has replaced its script and Slurm does not give that",
  async () => {
    const job = await submit(`ln -s /bin/false scontrol; exec ${RUN}`, "--mem=700M");
    await job.ended();
    expect([requestMiB(job.summary()), job.summary().request.guess]).toEqual([700, true]);
  },
);

test.skipIf(isGuest)("each task of a step allows for the job's script", async () => {
  const job = await submit("srun jobgauge run -- test $((SLURM_MEM_PER_NODE - 900)) -gt 0", "--ntasks=2", "--mem=1G");
  await job.ended();
  expect(job.output().match(/(?<=request {2})--mem=\S+/g), job.output()).toEqual(["--mem=1G", "--mem=1G"]);
});

const TASK_TRIALS = [
  { options: "--mem=1G", line: /^--mem=(3[89]|4\d)\dM$/ },
  { options: "--mem=0", line: /^--mem=(3[89]|4\d)\dM$/ },
  { options: "--mem-per-cpu=500M", line: /^--mem-per-cpu=(19|2[0-4])\dM$/ },
  { options: "--mem-per-cpu=1G --overcommit", line: /^--mem-per-cpu=(3[89]|4\d)\dM$/ },
  { options: "--mem=1G", scope: "--scope tree", line: /^--mem=(3[6-9]|4\d)\dM$/ },
  { options: "--mem=1G", stagedMiB: 200, line: /^--mem=[67]\d\dM$/, onV2: true },
];

test.for(TASK_TRIALS.filter(({ onV2 }) => onV2 || !isGuest))(
  "a task's line holds for a job with %j",
  async ({ options, scope = "", stagedMiB = 0, line }) => {
    const script = `staged=/dev/shm/staged-$SLURM_JOB_ID; trap 'rm $staged' EXIT; fallocate -l ${stagedMiB * MiB + 1} $staged
      srun jobgauge run ${scope} -- workload take:150 rest:1000`;
    const linesAt = async (...more: string[]) => {
      const job = await submit(script, "--ntasks=2", ...options.split(" "), ...more);
      await job.ended();
      expect(job.output().match(/\(exit 0,/g), job.output()).toHaveLength(2);
      return /request {2}(.*?) {2}/.exec(job.output())?.[1]?.split(" ") ?? [];
    };
    const words = await linesAt();
    expect(words[0]).toMatch(line);
    await linesAt(...words);
  },
);

test.skipIf(isGuest)("a job that carries on after a requeue keeps its memory", async () => {
  const script =
    '[ -n "$SLURM_RESTART_COUNT" ] || { echo begun; sleep 600; }\njobgauge run --summary summary.json -- true';
  const job = await submit(script, "--mem=700M", "--requeue");
  await expect.poll(job.output).toContain("begun");
  await execute(["scontrol", "requeue", job.id]);
  await restartNow(job.id);
  await job.ended();
  expect([requestMiB(job.summary()), job.summary().request.guess]).toEqual([700, true]);
});

test.skipIf(isGuest)("a command and a step in turn are no pool of workers", async () => {
  const { summary } = await runAt("workload take:150 rest:500; srun workload take:200 rest:500", "--mem=1G -t2");
  expect(summary.request.reasons).toEqual([]);
  const daemon = summary.programs?.find(({ name }) => name === "slurmstepd");
  expect(daemon?.peakNeededBytes ?? 0).toBeLessThan(20 * MiB);
});

test.skipIf(isGuest)("a command that follows a larger one says what that calls for", async () => {
  const job = await submit("workload take:500\njobgauge run -- true", "--mem=1G");
  await job.ended();
  expect(job.output()).toMatch(/The job held 4\d\d MiB before it, which calls for (576|608) MiB/);
});

test.skipIf(isGuest)("a step's post-mortem has its own climb, and not that of a larger command before it", async () => {
  const script = "workload take:900 mark:held; srun --mem=100M workload rest:300 creep:150";
  const { growth } = (await runAt(script, "--mem=2G")).summary.postMortem ?? {};
  const climbMiB = ((growth?.bytesPerSecond ?? 0) * (growth?.overSeconds ?? 0)) / MiB;
  expect(climbMiB).toBeGreaterThan(50);
  expect(climbMiB).toBeLessThan(150);
});
