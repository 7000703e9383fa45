// What it costs the agent to ask a real Slurm about each job, and to read its scripts.
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { formatSeconds } from "../src/base/units.js";
import { recordsOf, settled } from "./agent-churn.js";
import { type RunningAgent, withAgentAt, withStateDir } from "./node.js";
import { cpuSecondsOf, reapedCpuSeconds } from "./processes.js";
import { printTable } from "./rounds.js";

const JOBS = 60;

function withSlurmAgent<T>(options: string[], use: (agent: RunningAgent) => Promise<T>): Promise<T> {
  return withStateDir((stateDir) => withAgentAt(stateDir, ["--linger", "1s", ...options], use));
}

/** Gives the CPU time for each job of the agents themselves, and with the programs that they ran. */
async function costsOf(agents: RunningAgent[], script: string, filedBefore: number): Promise<number[][]> {
  const read = (agent: RunningAgent): number[] => [cpuSecondsOf(agent), reapedCpuSeconds(agent.pid)];
  const before = agents.map(read);
  const words = ["--quiet", "--mem=50M", "--time=10", "--output=/dev/null", "--wrap", script];
  for (let job = 0; job < JOBS; job++) await Promise.all([promisify(execFile)("sbatch", words), sleep(1000)]);
  for (const agent of agents) {
    while (recordsOf(agent).filter(({ complete }) => complete).length < filedBefore + JOBS) await sleep(1000);
    await settled(agent);
  }
  return agents.map((agent, index) => {
    const [own = 0, reaped = 0] = read(agent).map((seconds, at) => (seconds - (before[index]?.[at] ?? 0)) / JOBS);
    return [own, own + reaped];
  });
}

export async function underSlurm(): Promise<void> {
  if (!process.env.SANDBOX) {
    const withSlurm = join(import.meta.dirname, "../../test/harness/with-slurm");
    const withAccounts = ["sh", "-c", 'SLURM_CONF=$SANDBOX/accounts.conf exec "$@"', "sh"];
    execFileSync(withSlurm, [...withAccounts, ...process.argv.slice(0, 2), "agent-slurm"], { stdio: "inherit" });
    return;
  }
  const rows = [["not asking", "asking", "with its programs", "ratio", ""]];
  await withSlurmAgent(["--no-ask-scheduler"], (silent) =>
    withSlurmAgent([], async (asking) => {
      for (const [index, script] of ["sleep 0.5", "srun sleep 0.5"].entries()) {
        const [[alone = 0] = [], [own = 0, all = 0] = []] = await costsOf([silent, asking], script, index * JOBS);
        rows.push([...[alone, own, all].map((seconds) => formatSeconds(seconds)), (all / alone).toFixed(1), script]);
      }
    }),
  );
  printTable(`CPU time for each of ${JOBS} jobs, at one a second`, rows);
}
