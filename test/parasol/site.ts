// A cluster and a folder to work in, for one test.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as plainTest, type TestContext } from "vitest";
import { type Driver, type DriverOptions, type JobResult, openDriver } from "../../src/api/parasol.js";
import type { LineResult } from "../../src/parasol/list/list-run.js";
import { type Finished, jobgauge, Running } from "../harness/process.js";
import { Cluster, STAND_IN, under } from "./cluster.js";

const HEARTBEAT_MS = 300;

/** The functions that `vitest` exports cannot tell which of several tests is calling them. */
type Test = Pick<TestContext, "expect" | "onTestFinished">;

export class Site {
  readonly cluster: Cluster;
  /** The jobs' working folder. */
  readonly cwd: string;
  readonly dir: string;
  readonly warnings: string[] = [];
  readonly #test: Test;

  constructor(cluster: Cluster, test: Test) {
    this.#test = test;
    this.cluster = cluster;
    this.cwd = join(cluster.folder, "work folder");
    this.dir = join(cluster.folder, "batch");
    mkdirSync(this.cwd);
  }

  /** Opens a driver whose jobs run in `cwd` unless they say otherwise. */
  async driver(options: Partial<DriverOptions> = {}): Promise<Driver> {
    const warn = (line: string): void => void this.warnings.push(line);
    const { dir, cwd, cluster } = this;
    const driver = await openDriver({ dir, program: cluster.program, heartbeatMs: HEARTBEAT_MS, warn, ...options });
    this.#test.onTestFinished(() => driver.close());
    return { ...driver, submit: (job) => driver.submit({ cwd, ...job }) };
  }

  /** Writes these lines to a job list, and returns the `jobgauge parasol run` command for it. */
  commandLine(lines: string[], ...options: string[]): string[] {
    this.write("jobs.txt", lines.join("\n"));
    return [jobgauge, "parasol", "run", "jobs.txt", "--dir", this.dir, `--heartbeat=${HEARTBEAT_MS}ms`, ...options];
  }

  execute(command: string[], cwd = this.cwd): Running {
    const env = { ...process.env, PATH: `${this.cluster.bin}:${process.env.PATH}` };
    return new Running(command, { cwd, env }, this.#test.onTestFinished);
  }

  run(lines: string[], ...options: string[]): Running {
    return this.execute(this.commandLine(lines, ...options));
  }

  /** Makes a `parasol` program that first runs `script`, in which $real is the true one. */
  meddler(script: string): string {
    const path = join(this.cluster.folder, "meddler");
    writeFileSync(path, `#!/bin/sh\nreal=${this.cluster.program}\n${script}\nexec "$real" "$@"\n`, { mode: 0o755 });
    return path;
  }

  /** The folder of the current run. */
  get runFolder(): string {
    return join(this.dir, readdirSync(this.dir).find((name) => name.startsWith("run-")) ?? "none");
  }

  write(name: string, text = ""): void {
    writeFileSync(join(this.cwd, name), text);
  }

  lines(name: string): string[] {
    const path = join(this.cwd, name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  }

  /** The names of the `noted` and `gated` jobs that have started, once for each start. */
  starts(): string[] {
    return this.lines("starts").toSorted();
  }

  async started(...names: string[]): Promise<void> {
    await this.#test.expect.poll(() => this.starts()).toEqual(names.toSorted());
  }
}

const testWithSite = plainTest.extend<{ startSite: (cpus?: number) => Promise<Site> }>({
  startSite: async ({ task }, use) => {
    await use(async (cpus = 4) => {
      const cluster = new Cluster(under.programs, cpus);
      task.context.onTestFinished(() => cluster.remove());
      await cluster.start();
      return new Site(cluster, task.context);
    });
  },
});

/** The real Parasol has fixed ports, so there can be only one at a time. */
export const test = under.programs === STAND_IN ? testWithSite.concurrent : testWithSite;

export function noted(name: string): string {
  return `echo ${name} >>starts`;
}

/** Returns a command that runs until there is a file called `gate`. */
export function gated(name: string, gate = "go"): string {
  return `echo $$ >${name}.pid; ${noted(name)}; until [ -e ${gate} ]; do sleep 0.05; done`;
}

export async function drain(driver: Driver): Promise<JobResult[]> {
  const results: JobResult[] = [];
  for await (const result of driver) results.push(result);
  return results.toSorted((a, b) => a.id.localeCompare(b.id));
}

/** Returns each job's id with its exit code or signal. An id that came twice shows twice. */
export async function exits(driver: Driver): Promise<string[]> {
  return (await drain(driver)).map(({ id, exit }) => `${id} ${exit.signal ?? exit.code}`);
}

/** Parses what `--json` printed, in the order of the list's lines. */
export function resultsIn({ stdout }: Finished): LineResult[] {
  const lines = stdout.split("\n").slice(0, -1);
  return lines.map((line): LineResult => JSON.parse(line)).toSorted((a, b) => a.line - b.line);
}

/** Gives the largest job with its margin from a closing table. The request has that, or more if the hub sets more aside. */
export function leastMiB(table: string): number {
  const [, size, unit] = /margin is (\d+)([mg])/.exec(table) ?? /--ram (\d+)([mg]) \(jobgauge\)/.exec(table) ?? [];
  return Number(size) * (unit === "g" ? 1024 : 1);
}
