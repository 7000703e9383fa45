// Has the scheduler run a sampler on each of a job's other nodes. Whatever goes wrong with that, the job goes on.
import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import { messageOf } from "../../../base/errors.js";
import { launcherPath } from "../../../base/package-files.js";
import type { SamplingOptions } from "../../sampling/measurement.js";
import type { Exit } from "../../sampling/summary.js";
import { schedulerNamed } from "../../schedulers/jobs.js";
import type { NodeLaunch } from "../../schedulers/scheduler.js";
import { ask, PATIENCE_MS, subprocesses } from "../ask.js";
import type { Surroundings } from "../scopes.js";
import { type Demands, type Farewell, type NodeReport, ReportReader } from "./messages.js";

/** For as long as news keeps coming, a wait goes on up to this. */
const LONGEST_WAIT_MS = 20_000;

export interface Gathered extends Pick<NodeLaunch, "nodes" | "here"> {
  reports: Map<number, NodeReport>;
  /** Why a node may have sent nothing. */
  problem: string;
}

function withChildren(pid: number): number[] {
  try {
    return [pid, ...readFileSync(`/proc/${pid}/task/${pid}/children`, "latin1").split(" ").filter(Boolean).map(Number)];
  } catch {
    return [pid];
  }
}

export class OtherNodes {
  /** The scheduler's processes on this node, which are jobgauge's own and not the command's. */
  pids: number[] = [];
  readonly #reader = new ReportReader();
  #launch: Pick<NodeLaunch, "nodes" | "here"> = { nodes: [], here: null };
  #child: ChildProcess | undefined;
  #late: number[] = [];
  #problem = "";
  #onNews = (): void => {};

  /**
   * Settles once every node is being sampled, or that has taken too long. It gives null if the job has no other node.
   * With a `tag`, only the tasks that have that variable are measured.
   */
  static async start(
    { job, place, env }: Surroundings,
    tag: string | null,
    options: SamplingOptions,
  ): Promise<OtherNodes | null> {
    const reach = schedulerNamed(job?.scheduler)?.otherNodes;
    if (!reach || place?.inParallelStep) return null;
    const others = new OtherNodes();
    try {
      const launch = reach.launch(env, place !== null, ask);
      if (!launch) return null;
      const interval = options.intervalMs === undefined ? [] : ["--interval", `${options.intervalMs}ms`];
      await others.#begin(launch, [launcherPath, "sample-node", ...interval, ...(tag ? ["--tag", tag] : [])]);
    } catch (error) {
      others.#problem = messageOf(error);
    }
    return others;
  }

  async #begin(launch: NodeLaunch, sampler: string[]): Promise<void> {
    this.#launch = launch;
    const [program = "", ...words] = launch.words;
    const child = subprocesses().spawn(program, [...words, ...sampler], { env: launch.env });
    this.#child = child;
    child.stdin.on("error", () => {});
    child.stdout.setEncoding("latin1").on("data", (text: string) => {
      this.#reader.add(text);
      this.#onNews();
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => (this.#problem ||= text.split("\n")[0] ?? ""));
    child.on("error", (error) => (this.#problem ||= error.message));
    child.on("close", () => {
      this.#child = undefined;
      this.#onNews();
    });
    const silent = (): number[] =>
      [...launch.nodes.keys()].filter((index) => index !== launch.here && !this.#reader.reports.has(index));
    await this.#until(() => silent().length === 0);
    this.#late = silent();
    if (this.#child?.pid) this.pids = withChildren(this.#child.pid);
  }

  /** Ends the step, and gives what was heard from each node. */
  async finish(exit: Exit | null, { ofScripts, ofSteps }: Demands): Promise<Gathered> {
    const farewell: Farewell = { exit, late: this.#late, ofScripts, ...(this.#launch.here === null && { ofSteps }) };
    this.#child?.stdin?.end(`${JSON.stringify(farewell)}\n`);
    await this.#until(() => false);
    this.#child?.kill();
    return { ...this.#launch, reports: this.#reader.reports, problem: this.#problem };
  }

  /** Also settles when the step has ended. */
  #until(isDone: () => boolean): Promise<void> {
    const deadline = performance.now() + LONGEST_WAIT_MS;
    return new Promise((resolve) => {
      const settle = (): void => {
        clearTimeout(timer);
        this.#onNews = () => {};
        resolve();
      };
      const timer = setTimeout(settle, PATIENCE_MS);
      this.#onNews = () => (!this.#child || isDone() || performance.now() > deadline ? settle() : timer.refresh());
      this.#onNews();
    });
  }
}
