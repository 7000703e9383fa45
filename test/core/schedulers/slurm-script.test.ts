import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readScripts } from "../../../src/core/schedulers/slurm-script.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { execute, Running } from "../../harness/process.js";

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
  expect((await inJobOf(`#!/bin/sh\n#SBATCH --time-min${value}\n`)).leastTimeSeconds).toBe(String(seconds));
});

test.for([
  ["trap 'save; exit' USR1", "1"],
  ["# trap save USR1", undefined],
  ["./bootstrap --all", undefined],
])("whether the script %j would act on a signal", async ([line = "", answer]) => {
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
  expect(readScripts({}, undefined, [fileOf(line)])).toMatchObject({ spareCpus: `${spare}`, cpuDivisor: `${divisor}` });
});

test("a program, a large file and a pipe are not read as scripts", async () => {
  const pipe = join(scratchFolder(), "pipe");
  await execute(["mkfifo", pipe]);
  const files = [fileOf("\0SLURM_MEM_PER_NODE"), fileOf(`SLURM_MEM_PER_NODE${" ".repeat(1 << 20)}`), pipe];
  expect(readScripts({}, undefined, [...files, "x".repeat(5000)]).memoryVariable).toBeUndefined();
});
