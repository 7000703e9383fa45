// Whether the guard is quick enough for jobs that grow at full speed, and what it costs a full node.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { spikePath } from "../src/base/package-files.js";
import type { Cgroup } from "../test/harness/cgroups.js";
import { formatShare, loadOf, makeJob, makeQuietJobs, withAgent, withNode } from "./node.js";
import { printTable } from "./rounds.js";

const JOBS = 20;
const LIMIT_MIB = 512;
/** Slurm takes about this long from making a job's cgroup to starting its script. */
const LAUNCH_MS = 50;

async function finishers(node: Cgroup, firstId: number, hugePages: boolean): Promise<string> {
  let finished = 0;
  for (let id = firstId; id < firstId + JOBS; id++) {
    const { cgroup, task } = makeJob(node, id, LIMIT_MIB);
    cgroup.child("step_0").limit(LIMIT_MIB * 2 ** 20);
    await sleep(LAUNCH_MS);
    const [program = "", ...words] = task.enter([spikePath]);
    if (spawnSync(program, words, { input: `1024 5000 0 ${Number(hugePages)}\n` }).status === 0) finished++;
    await cgroup.remove();
  }
  return String(finished);
}

export async function guard(): Promise<void> {
  if (process.env.SANDBOX === undefined) {
    const sandbox = join(import.meta.dirname, "../../test/harness/sandbox");
    execFileSync(sandbox, [process.execPath, process.argv[1] ?? "", "guard"], { stdio: "inherit" });
    return;
  }
  const stateDir = mkdtempSync("/dev/shm/guard-");
  const standIns = join(import.meta.dirname, "../../test/stand-ins/slurm/squeue");
  const config = join(stateDir, "jobgauge.toml");
  writeFileSync(
    config,
    `[guard]\npool = "2G"\nceiling = "300%"\nstate_dir = "${stateDir}"\nsqueue = "${standIns}"\n[mail]\nsendmail = false\n`,
  );
  const rows = [["4 KiB pages", "huge pages", "cpu with 128 quiet jobs", ""]];
  for (const [name, options] of Object.entries({ "the agent alone": [], "with the guard": ["--config", config] })) {
    await withNode((node) =>
      withAgent(node, options, async (agent) => {
        const counts = [await finishers(node, 1000, false), await finishers(node, 2000, true)];
        makeQuietJobs(node, 128);
        await sleep(15_000);
        rows.push([...counts, formatShare((await loadOf(agent, () => sleep(15_000))).mean), name]);
      }),
    );
  }
  rmSync(stateDir, { recursive: true });
  printTable(`Jobs of ${JOBS} that finish, growing at full speed from a limit of ${LIMIT_MIB} MiB to 1 GiB`, rows);
}
