// A node with a guard: real cgroups and processes, and a stand-in for what the guard asks of Slurm.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, type TestContext } from "vitest";
import { Agent, TestNode } from "./agent.js";
import { root, workload } from "./build-workload.js";
import { Cgroup, version } from "./cgroups.js";
import { MiB } from "./figures.js";
import { needs, scratchFolder } from "./fixtures.js";
import { Running } from "./process.js";

export interface JobOptions {
  limitMiB?: number;
  nodes?: number;
  rerunnable?: boolean;
  state?: string;
}

export class GuardedJob {
  readonly cgroup: Cgroup;
  /** The cgroup that has the step's limit, and is frozen. */
  readonly step: Cgroup;
  readonly task: Cgroup;

  constructor(node: Cgroup, id: number, limitMiB: number) {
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
    return this.run(`take:${mebibytes}`, "say:held", "wait");
  }

  run(...steps: string[]): Running {
    return new Running(this.task.enter([workload, ...steps]));
  }
}

async function expectAsked(node: GuardedNode, id: number): Promise<void> {
  await expect.poll(() => node.noted("asked")).toContain(`${id}`);
}

export class GuardedNode extends TestNode {
  readonly slurmDir = scratchFolder();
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
    const path = `PATH=${join(root, "test/stand-ins/slurm")}:${process.env.PATH}`;
    return [
      "env",
      path,
      `STAND_IN_SLURM=${this.slurmDir}`,
      ...super.command("--guard-state-dir", this.guardDir, ...options),
    ];
  }

  /** A job of OpenPBS or Torque, which has one cgroup. */
  pbsJob(path: string): Cgroup {
    const job = this.#jobsRoot.child(path);
    job.limit(200 * MiB);
    return job;
  }

  /** What squeue is to say of a job. */
  describe(id: number, { nodes = 1, rerunnable = true, state = "RUNNING" }: JobOptions): void {
    writeFileSync(
      join(this.slurmDir, `${id}`),
      `${id}   ${id}   N/A   N/A   ${nodes}   ${Number(rerunnable)}   1   ${state}   \n`,
    );
  }

  /** The lines that a stand-in has noted. */
  noted(file: "asked" | "told"): string[] {
    const path = join(this.slurmDir, file);
    return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  }

  /** Waits until the guard has all that it needs to act on it. */
  async job(agent: Agent, id: number, options: JobOptions = {}): Promise<GuardedJob> {
    const series = ["jobgauge_guard_jobs", ...((options.nodes ?? 1) === 1 ? ["jobgauge_guard_jobs_freezable"] : [])];
    const before = await Promise.all(series.map((name) => agent.value(name)));
    this.describe(id, options);
    const job = new GuardedJob(this.#jobsRoot, id, options.limitMiB ?? 200);
    await expectAsked(this, id);
    for (const [index, name] of series.entries()) await agent.until(name, (before[index] ?? 0) + 1);
    return job;
  }
}

/** A pool of 1 MiB is as good as empty. */
export async function starve(context: TestContext, job: JobOptions = {}, ...options: string[]) {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1M", ...options);
  return { node, agent, job: await node.job(agent, 1, job) };
}
