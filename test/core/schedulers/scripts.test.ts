import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readPbsScript } from "../../../src/clients/pbs/mom-files.js";
import { pbs } from "../../../src/core/schedulers/pbs.js";
import { lookUpJob } from "../../../src/core/schedulers/slurm-script.js";
import { torque } from "../../../src/core/schedulers/torque.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { execute, Running, runCommand, summaryIn } from "../../harness/process.js";

const readScripts = (...given: Parameters<typeof lookUpJob>) => lookUpJob(...given).ofScripts ?? {};

function fileOf(text: string, name = "script"): string {
  const path = join(scratchFolder(), name);
  writeFileSync(path, text);
  return path;
}

async function inJobOf(script: string) {
  const shell = new Running(["sh", "-c", "echo ready; read _", fileOf(script, "slurm_script")]);
  await shell.until("ready");
  return readScripts({ SLURM_TASK_PID: String(shell.pid) });
}

test.for([
  ["=90", 90 * 60],
  [" 90:30", 90 * 60 + 30],
  ['="1:02:03"', 3723],
  ["=1-12", 36 * 3600],
  ["=1-12:30 # a day and a half", 36.5 * 3600],
  ["=5\n#SBATCH -n 2 --time-min=2-0:0:1\n##SBATCH --time-min=7", 48 * 3600 + 1],
] as const)("--time-min%s is read as sbatch reads it", async ([value, seconds]) => {
  expect((await inJobOf(`#!/bin/sh\n#SBATCH --time-min${value}\n`)).leastTimeSeconds).toBe(seconds);
});

test.for([
  ["trap 'save; exit' USR1", true],
  ["cd run && exec ./solver", true],
  ["exec >log 2>&1; apptainer exec image solver", undefined],
  ["# trap save USR1", undefined],
  ["./bootstrap --all", undefined],
] as const)("whether the script %j would act on a signal", async ([line, answer]) => {
  expect((await inJobOf(line)).catchesSignals).toBe(answer);
});

test.for([
  ["java -Xmx$((SLURM_MEM_PER_NODE - 2048))m Main", "SLURM_MEM_PER_NODE"],
  ['[ $# = 1 ] && sort -S "$SLURM_MEM_PER_CPU"M # of one CPU\r', "SLURM_MEM_PER_CPU"],
  ["export SLURM_MEM_PER_NODE=800", "SLURM_MEM_PER_NODE"],
  ['echo "memory = $SLURM_MEM_PER_NODE" >solver.conf', "SLURM_MEM_PER_NODE"],
  ['echo "$SLURM_MEM_PER_GPU * 0.8" | bc', "SLURM_MEM_PER_GPU"],
  ['limit = int(os.environ["SLURM_MEM_PER_NODE"])', "SLURM_MEM_PER_NODE"],
  ['print("start")\rlimit = os.getenv("SLURM_MEM_PER_NODE")', "SLURM_MEM_PER_NODE"],
  ["LIMIT=$(cat /sys/fs/cgroup/$GROUP/memory.max)", "memory.max"],
  ["cat /sys/fs/cgroup/$GROUP/memory.max", undefined],
  ["best = self.memory.max()", undefined],
  ["PEAK=$(cat $GROUP/memory.max_usage_in_bytes)", undefined],
  ['  echo "Memory: $SLURM_MEM_PER_NODE" >&2', undefined],
  ['print(os.environ["SLURM_MEM_PER_NODE"])', undefined],
  ["unset SLURM_MEM_PER_CPU SLURM_MEM_PER_NODE", undefined],
  ["./solver # was given $SLURM_MEM_PER_NODE", undefined],
])("the variable that %j uses, in the job's script or in one that the command names", async ([line = "", name]) => {
  expect((await inJobOf(line)).memoryVariable).toBe(name);
  expect(readScripts({}, undefined, ["python3", "-u", fileOf(line)]).memoryVariable).toBe(name);
});

test.for([
  ["make -j $((SLURM_CPUS_PER_TASK - 1))", 1, 0],
  ["make -j $(($(nproc)-2))", 2, 0],
  ["export THREADS=${SLURM_CPUS_PER_TASK:-1}\nN=$THREADS; bwa mem -t $(( $N / 2 )) | samtools sort -@ $((N-1))", 1, 2],
  ['workers = int(os.getenv("SLURM_CPUS_PER_TASK", 1)) // 4', 0, 4],
  ['cores <- as.integer(Sys.getenv("SLURM_CPUS_ON_NODE"))\nmclapply(x, f, mc.cores = cores - 1)', 1, 0],
  ["bowtie2 -p ${SLURM_CPUS_PER_TASK:-1} -1 a.fq -2 b.fq", 0, 0],
  ["seq $((SAMPLES - 1)) | xargs -P $(nproc) work", 0, 0],
] as const)("%j takes %i from the CPUs, and divides them by %i", ([line, spare, divisor]) => {
  const { spareCpus = 0, cpuDivisor = 0 } = readScripts({}, undefined, [fileOf(line)]);
  expect([spareCpus, cpuDivisor]).toEqual([spare, divisor]);
});

test("a program, a large file and a pipe are not read as scripts", async () => {
  const pipe = join(scratchFolder(), "pipe");
  await execute(["mkfifo", pipe]);
  const files = [fileOf("\0SLURM_MEM_PER_NODE"), fileOf(`SLURM_MEM_PER_NODE${" ".repeat(1 << 20)}`), pipe];
  expect(readScripts({}, undefined, [...files, "x".repeat(5000)]).memoryVariable).toBeUndefined();
});

test.for([
  ["timeout $((SLURM_JOB_END_TIME - $(date +%s) - 600)) ./solver", "SLURM_JOB_END_TIME"],
  ["left=$(squeue -h -j $SLURM_JOB_ID -o %L)", "squeue"],
  ["left=$(squeue -h -j $SLURM_JOB_ID -O TimeLeft)", "squeue"],
  ["nodes=$(squeue -h -j $SLURM_JOB_ID -o %N)", undefined],
])("what %j works out its time from", async ([line = "", name]) => {
  expect((await inJobOf(line)).timeVariable).toBe(name);
});

test.for([
  ['source "$(dirname "$0")/lib/settings"', "lib/settings"],
  ['DIR=$(cd ..; pwd); . "$DIR"/settings', "settings"],
  ["python3 -u ${TOOLS}/align.py --fast", "tools/align.py"],
  ["cd somewhere && ./stage2 input", "stage2"],
  ["srun -n 1 wrapper.sh in=reads.fq", "bin/wrapper.sh"],
])("the line %j leads to the script %s", ([line = "", name = ""]) => {
  const outer = fileOf(`bash outer.sh\n${line}`, "outer.sh");
  const inner = join(dirname(outer), name);
  const env = { TOOLS: join(dirname(outer), "tools"), PATH: `/nowhere:${dirname(outer)}/bin` };
  expect(readScripts(env, undefined, [outer]).memoryVariable).toBeUndefined();
  mkdirSync(dirname(inner), { recursive: true });
  writeFileSync(inner, "HEAP=$SLURM_MEM_PER_NODE");
  expect(readScripts(env, undefined, [outer]).memoryVariable).toBe("SLURM_MEM_PER_NODE");
});

/** Gives what is found from a script of `lines`, with @ for a folder far from it that holds a wrapper and its settings. */
function beyond(lines: string, mode = 0o755) {
  const far = scratchFolder();
  mkdirSync(join(far, "bin"));
  writeFileSync(join(far, "bin/align"), "#!/bin/sh\nexec java -Xmx$((SLURM_MEM_PER_NODE - 2048))m Align", { mode });
  writeFileSync(join(far, "settings"), `TOOLS=${far}/bin`);
  const env = { HOME: far, PATH: lines.includes("on the PATH") ? `/nowhere:${far}/bin` : "/usr/bin" };
  return readScripts(env, undefined, [fileOf(lines.replaceAll("@", far))]).memoryVariable;
}

test.for([
  "@/bin/align reads.fq",
  "zcat reads.gz | ~/bin/align",
  "if true; then LC_ALL=C $HOME/bin/align; fi",
  "/usr/bin/time -v srun -n 1 @/bin/align",
  "for f in *.fq; do align $f; done # on the PATH",
  "ls *.fq | xargs -n 1 \\\n  align # on the PATH",
  "export PATH=$PATH:@/bin\nalign",
  'cd "@" && bin/align',
  'ROOT="@"\nTOOLS=${ROOT}/bin\nbash "$TOOLS/align"\nTOOLS=/elsewhere',
  "ALIGN=${ALIGN:-$HOME/bin/align}; $ALIGN reads.fq",
  ". @/settings\n$TOOLS/align",
])("a wrapper with no suffix is found from %j", (lines) => {
  expect(beyond(lines)).toBe("SLURM_MEM_PER_NODE");
});

test("a file that is only an argument, or that cannot be run, is no wrapper", () => {
  expect(beyond("cp @/bin/align backup; grep align log # on the PATH")).toBeUndefined();
  expect(beyond("srun wc @/bin/align", 0o644)).toBeUndefined();
});

test("the system's own wrappers are not taken for the job's", () => {
  expect(readFileSync("/usr/bin/zgrep", "latin1")).toMatch(/\btrap\s/);
  const script = fileOf("zgrep -c x a.gz; /usr/bin/zgrep -c y a.gz");
  expect(readScripts({ PATH: "/usr/bin:/bin/" }, undefined, [script]).catchesSignals).toBeUndefined();
});

test("a script that is named is found after more commands than can be looked for", () => {
  const inner = fileOf(`bash ${fileOf("HEAP=$SLURM_MEM_PER_NODE")}`);
  const commands = Array.from({ length: 1000 }, (_, index) => `tools/step${index}`);
  const outer = fileOf([...commands, `bash ${inner}`].join("\n"));
  expect(readScripts({}, undefined, [outer]).memoryVariable).toBe("SLURM_MEM_PER_NODE");
});

test("a script is found in the folder that another has gone to, and in the home folder", () => {
  const folder = dirname(fileOf("trap save USR1", "stage2"));
  for (const line of ["cd $RUN\n./stage2", "source ~/stage2"]) {
    expect(readScripts({ RUN: folder, HOME: folder }, undefined, [fileOf(line)]).catchesSignals).toBe(true);
  }
});

test("a command that is a script on the PATH is read", () => {
  const env = { PATH: dirname(fileOf("exec tool -t $(($(nproc) / 2))", "wrapper")) };
  expect(readScripts(env, undefined, ["wrapper"]).cpuDivisor).toBe(2);
});

test("scontrol tells of sbatch's command line, and is asked about one element by the first tasks alone", () => {
  const listing = `JobId=9 JobName=job.sh
   RunTime=00:00:10 TimeLimit=1-00:00:00 TimeMin=02:00:00
   SubmitLine=sbatch --time-min=2:00:00 --signal B:USR1@1800 job.sh`;
  const asked: string[] = [];
  const ask = (_: string, words: string[]) => (asked.push(words.at(-1) ?? "") ? listing : "");
  const env = { SLURM_JOB_ID: "9", SLURM_ARRAY_JOB_ID: "9", SLURM_ARRAY_TASK_ID: "3", SBATCH_SIGNAL: "USR1@20" };
  expect(lookUpJob(env, ask)).toMatchObject({
    timeLimitSeconds: "86400",
    ofScripts: { leastTimeSeconds: 7200, signalSeconds: 1800, isSubmitLineRead: true },
  });
  for (const task of [{ SLURM_PROCID: "16" }, { SLURM_PROCID: "0", PMIX_RANK: "16" }])
    lookUpJob({ ...env, ...task }, ask);
  expect(asked).toEqual(["9_3"]);
});

test.for([
  [pbs, "7[2].head", "7[2].head.SC"],
  [torque, "7[2].head", "7-2.head.SC"],
] as const)("the script of a job is found where $0.label keeps it", async ([scheduler, id, name]) => {
  const home = scratchFolder();
  mkdirSync(join(home, "mom_priv/jobs"), { recursive: true });
  writeFileSync(join(home, "mom_priv/jobs", name), "make -j $((NCPUS - 2))");
  const env = { PBS_JOBID: id, PBS_NODEFILE: `${home}/aux//${id}` };
  expect(scheduler.lookUp?.(env).ofScripts).toEqual({ spareCpus: 2 });
  for (const each of [id, "7[2]"]) expect((await readPbsScript(each, { PBS_HOME: home })).text).toContain("NCPUS");
  expect((await readPbsScript("7", { PBS_HOME: home })).text).toBe("");
});

test("a job whose working folder has been removed is measured, and its scripts are read", async () => {
  const run = runCommand(["sh", fileOf("HEAP=$SLURM_MEM_PER_NODE")], "--no-ask-scheduler", "--scope", "tree");
  const command = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh", ...run];
  const summary = summaryIn(
    await execute(command, { cwd: scratchFolder(), env: { ...process.env, SLURM_JOB_ID: "5" } }),
  );
  expect(summary.job?.memoryVariable).toBe("SLURM_MEM_PER_NODE");
});
