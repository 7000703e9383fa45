// A node with a guard: real cgroups and processes, and a stand-in for what the guard asks of Slurm.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, type TestContext } from "vitest";
import { StandInSlurm } from "../stand-ins/slurm/install.js";
import { type Agent, type Metrics, TestNode } from "./agent.js";
import { workload } from "./build-workload.js";
import { Cgroup, version } from "./cgroups.js";
import { MiB } from "./figures.js";
import { needs, scratchFolder } from "./fixtures.js";
import { Running } from "./process.js";

export interface JobOptions {
  limitMiB?: number;
  /** What squeue is to say of the job, where that is not the usual. */
  fields?: Record<string, string | number>;
}

/** A pool of this size would do for a job of up to 300 MiB, were it not all on loan to the job of `drainPool`. */
export const DRAINED_POOL = "70M";

/** Starts a job that borrows the whole of such a pool, and keeps it until its cgroup is removed. */
export async function drainPool(agent: Metrics, parent: Cgroup): Promise<Cgroup> {
  const job = parent.child("torque/999.borrower");
  const guardedBefore = (await agent.value("jobgauge_guard_jobs")) ?? 0;
  job.limit(80 * MiB);
  await agent.until("jobgauge_guard_jobs", guardedBefore + 1);
  await new Running(job.enter([workload, "take:62", "say:held", "wait"])).until("held");
  await agent.until("jobgauge_guard_lent_bytes", 70 * MiB);
  return job;
}

/**
 * Gives the workload's steps for taking that much, and the 40 MiB below its limit slowly. At full speed it would cross
 * the guard's margin in 15 ms, and a virtual machine can lose a CPU for 100. The benchmark has that speed.
 */
export function growingTo(mebibytes: number, limitMiB = 200): string[] {
  const quickMiB = Math.min(mebibytes, limitMiB - 40);
  const slowMiB = Math.min(mebibytes, limitMiB) - quickMiB;
  const steps = [`take:${quickMiB}`, `creep:${slowMiB}`];
  return mebibytes > limitMiB ? [...steps, `take:${mebibytes - limitMiB}`] : steps;
}

/** The same as a command, for a job that has asked Slurm for 300 MiB. */
export function outgrowing(mebibytes: number): string {
  return ["workload", ...growingTo(mebibytes, 300)].join(" ");
}

export class GuardedJob {
  readonly cgroup: Cgroup;
  /** The cgroup that has the step's limit, and is frozen. */
  readonly step: Cgroup;
  readonly task: Cgroup;
  readonly #requestedMiB: number;

  constructor(node: Cgroup, id: number, limitMiB: number) {
    this.#requestedMiB = limitMiB;
    this.cgroup = node.slurmJob(id);
    this.step = this.cgroup.child(version === 1 ? "step_0" : "step_0/user");
    this.task = this.cgroup.slurmTask(0);
    for (const cgroup of [this.cgroup, this.step]) cgroup.limit(limitMiB * MiB);
    onTestFinished(() => this.setFrozen(false));
  }

  get #switch(): string {
    return join(this.step.dirs.at(-1) ?? "", version === 1 ? "freezer.state" : "cgroup.freeze");
  }

  isFrozen(): boolean {
    return /^[F1]/.test(readFileSync(this.#switch, "utf8"));
  }

  /** As `scontrol suspend` and `resume` do. */
  setFrozen(frozen: boolean): void {
    if (existsSync(this.#switch))
      writeFileSync(this.#switch, (version === 1 ? ["THAWED", "FROZEN"] : ["0", "1"])[Number(frozen)] ?? "");
  }

  limitMiB(cgroup = this.cgroup): number {
    return Number(cgroup.read(version === 1 ? "memory.limit_in_bytes" : "memory.max")) / MiB;
  }

  /** Takes that much, says "held", and ends with its input. */
  take(mebibytes: number): Running {
    return this.run(...growingTo(mebibytes, this.#requestedMiB), "say:held", "wait");
  }

  run(...steps: string[]): Running {
    return new Running(this.task.enter([workload, ...steps]));
  }
}

async function expectAsked(node: GuardedNode, id: number): Promise<void> {
  await expect.poll(() => node.slurm.noted("asked")).toContain(`${id}`);
}

export class GuardedNode extends TestNode {
  readonly slurm = new StandInSlurm();
  readonly guardDir = join(scratchFolder(), "guard");
  readonly #jobsRoot: Cgroup;

  constructor(context: TestContext) {
    const isSandboxed = version === 2 || process.env.SANDBOX !== undefined;
    needs(context, isSandboxed ? null : "the guard is tested in a sandbox; `npm run test:slurm` does that");
    super(context);
    const freezer = this.root.memoryDir.replace("/memory/", "/freezer/");
    this.#jobsRoot = version === 1 ? new Cgroup([...this.root.dirs, freezer]) : this.root;
    onTestFinished(() => this.#jobsRoot.remove());
  }

  override command(...options: string[]): string[] {
    return [...this.slurm.env, ...super.command("--guard-state-dir", this.guardDir, ...options)];
  }

  /** Writes a configuration file with this line for the guard, and returns its path. */
  configWith(line: string): string {
    this.slurm.write("jobgauge.toml", `[guard]\n${line}\n`);
    return join(this.slurm.dir, "jobgauge.toml");
  }

  /** A job of OpenPBS or Torque, which has one cgroup. */
  pbsJob(path: string): Cgroup {
    const job = this.#jobsRoot.child(path);
    job.limit(200 * MiB);
    return job;
  }

  /** Waits until the guard has all that it needs to act on it. */
  async job(agent: Agent, id: number, options: JobOptions = {}): Promise<GuardedJob> {
    const series = [
      "jobgauge_guard_jobs",
      ...(options.fields?.NumNodes === undefined ? ["jobgauge_guard_jobs_freezable"] : []),
    ];
    const before = await Promise.all(series.map((name) => agent.value(name)));
    this.slurm.describe(id, options.fields);
    const job = new GuardedJob(this.#jobsRoot, id, options.limitMiB ?? 200);
    await expectAsked(this, id);
    for (const [index, name] of series.entries()) await agent.until(name, (before[index] ?? 0) + 1);
    return job;
  }
}

/** Starts a guard whose pool is all on loan, and a job that will have to wait for it. */
export async function starve(context: TestContext, job: JobOptions = {}, ...options: string[]) {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", DRAINED_POOL, ...options);
  await drainPool(agent, node.root);
  return { node, agent, job: await node.job(agent, 1, job) };
}
