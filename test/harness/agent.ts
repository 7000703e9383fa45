import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { assert, expect, type TestContext } from "vitest";
import type { Overall } from "../../src/agent/history/job-runs.js";
import type { Summary } from "../../src/api/index.js";
import { workload } from "./build-workload.js";
import type { Cgroup } from "./cgroups.js";
import { MiB } from "./figures.js";
import { scratchCgroup, scratchFolder } from "./fixtures.js";
import { execute, jobgauge, Running } from "./process.js";
import { jobMetrics, scrape, urlIn } from "./scrape.js";

export type JobLine = Summary & { overall: Overall; nodes: { host: string; recording: string }[] };

export async function jobsIn(stateDir: string, ...words: string[]): Promise<JobLine[]> {
  const { stdout } = await execute([jobgauge, "jobs", "--json", "--state-dir", stateDir, ...words]);
  return stdout
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** Waits for the job's record to be filed, and gives it. */
export async function expectFiled(stateDir: string, id: number | string): Promise<JobLine> {
  let record: JobLine | undefined;
  const find = async () => (record = (await jobsIn(stateDir, String(id))).findLast(({ overall }) => !overall.running));
  await expect.poll(find, { interval: 50, message: `the record of job ${id}` }).toBeDefined();
  return record ?? assert.fail();
}

async function expectStarted(agent: Running): Promise<string> {
  await expect.poll(() => urlIn(agent.stderr) ?? agent.child.exitCode).not.toBeNull();
  expect(urlIn(agent.stderr), agent.stderr).toBeDefined();
  return urlIn(agent.stderr) ?? "";
}

function expectSoon(read: () => Promise<number | undefined>, message: string) {
  return expect.poll(read, { interval: 50, message });
}

/** The metrics of a running agent. */
export class Metrics {
  url = "";

  async value(series: string): Promise<number | undefined> {
    return (await scrape(this.url)).get(series);
  }

  /** For `expect.poll`. */
  of(name: string, id: number | string): () => Promise<number | undefined> {
    return () => this.value(jobMetrics(name, id));
  }

  async until(series: string, value: number | undefined): Promise<void> {
    await expectSoon(() => this.value(series), series).toBe(value);
  }

  follows(id: number | string): Promise<void> {
    return this.until(jobMetrics("running", id), 1);
  }
}

/** A real `jobgauge agent`, on a free port of loopback. */
export class Agent extends Metrics {
  readonly process: Running;

  constructor(command: string[]) {
    super();
    this.process = new Running(command);
  }

  async ready(): Promise<this> {
    this.url = await expectStarted(this.process);
    return this;
  }

  /** Starts a process that takes that much memory, and waits for the agent to have seen it. It ends with its input. */
  async hold(id: number | string, task: Cgroup, mebibytes: number): Promise<Running> {
    const before = (await this.of("memory_needed_bytes", id)()) ?? 0;
    const holder = new Running(task.enter([workload, `take:${mebibytes}`, "say:held", "wait"]));
    await holder.until("held\n");
    await expectSoon(this.of("memory_needed_bytes", id), "needed").toBeGreaterThan(before + (mebibytes - 2) * MiB);
    return holder;
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    this.process.child.kill(signal);
    return (await this.process.finished).code;
  }
}

/** An agent that guards the jobs of a real scheduler. */
export async function startGuard(...options: string[]) {
  const folder = scratchFolder();
  const stateDir = join(folder, "state");
  const places = ["--listen", "0", "--state-dir", stateDir, "--guard-state-dir", join(folder, "guard")];
  const config = join(folder, "jobgauge.toml");
  writeFileSync(config, "[mail]\nsendmail = false\n");
  return { stateDir, agent: await new Agent([jobgauge, "agent", "--config", config, ...places, ...options]).ready() };
}

/** A cgroup to make jobs in, and a state folder for the agents that watch it. */
export class TestNode {
  readonly root: Cgroup;
  readonly stateDir = join(scratchFolder(), "state");

  constructor(context: TestContext) {
    this.root = scratchCgroup(context);
  }

  /** No scheduler knows these jobs, so the host's own is not asked about them. */
  command(...options: string[]): string[] {
    return this.askingCommand("--no-ask-scheduler", ...options);
  }

  /** The budget is ample, because an emulated guest is twenty times slower. */
  askingCommand(...options: string[]): string[] {
    const place = ["--state-dir", this.stateDir, "--cgroup-root", this.root.memoryDir];
    return [jobgauge, "agent", "--listen", "127.0.0.1:0", "--cpu-budget", "100%", ...place, ...options];
  }

  start(...options: string[]): Promise<Agent> {
    return new Agent(this.command(...options)).ready();
  }

  finished(id: number | string): Promise<JobLine> {
    return expectFiled(this.stateDir, id);
  }
}
