// Runs a job list, with retries. It stores nothing of its own: each try is a job of the batch, with the id
// DIGEST.COPY.TRY, which says what command it is for. So the shape of that id is part of the folder's format.
import { createHash } from "node:crypto";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { JobgaugeError } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { MiB } from "../../base/units.js";
import type { Batch } from "../batch.js";
import { mostMemoryFor } from "../hub/capacity.js";
import { describeCommand, type JobRequest, type JobResult } from "../job.js";
import type { ListEntry } from "./job-list.js";
import { checkInputs } from "./list-checks.js";

export interface ListPlan extends Pick<JobRequest, "cpus" | "memoryBytes" | "env" | "cwd"> {
  retries: number;
  /** A retry gets this many times the memory of the try before it. */
  memoryFactor: number;
}

/** The result of a line's last try. */
export interface LineResult extends Pick<ListEntry, "line" | "command">, Omit<JobResult, "id" | "command"> {
  tries: number;
  /** Whether the result had been reported before this run of the command began. */
  earlier: boolean;
}

interface Line extends ListEntry {
  /**
   * Identifies the line by its command and by how often that has come before, so that other lines can be edited between
   * runs.
   */
  key: string;
  tries: number;
}

export function hasFailed({ exit }: Pick<JobResult, "exit">): boolean {
  return exit.code !== 0;
}

function keyed(entries: ListEntry[]): Line[] {
  const counts = new Map<string, number>();
  return entries.map((entry) => {
    const digest = createHash("sha256").update(entry.command).digest("base64url").slice(0, 22);
    counts.set(digest, (counts.get(digest) ?? 0) + 1);
    return { ...entry, key: `${digest}.${counts.get(digest)}`, tries: 1 };
  });
}

export class ListRun {
  readonly #batch: Batch;
  readonly #lines: Line[];
  readonly #plan: ListPlan;
  readonly #report: (result: LineResult) => void;
  readonly #awaited = new Map<string, Line>();
  #interrupted = false;

  /** Throws BAD_OPTION if the batch holds the run of another list, and INPUT_INVALID if an input fails its check. */
  constructor(batch: Batch, entries: ListEntry[], plan: ListPlan, report: (result: LineResult) => void) {
    this.#batch = batch;
    this.#lines = keyed(entries);
    this.#plan = plan;
    this.#report = report;
    this.#requireSameRun();
    // A job that has been submitted may have used up its input by now.
    const unsubmitted = this.#lines.filter(({ key }) => (batch.jobs.get(`${key}.1`)?.state ?? "killed") === "killed");
    checkInputs(unsubmitted, plan.cwd);
  }

  /** Settles when every line has been reported, or once an interruption has killed the rest. */
  async run(): Promise<void> {
    const batch = this.#batch;
    batch.start();
    // An earlier run's kills come first. A submission would otherwise wait for one, and slip past an interruption.
    await batch.kill(batch.issued().filter((id) => batch.jobs.get(id)?.state === "stopping"));
    for (const [index, line] of this.#lines.entries()) {
      // A long list must not keep the first jobs from the hub, or Ctrl-C from being heard.
      if (index % 1000 === 999) await yieldToEventLoop();
      await this.#advance(line);
    }
    for (let result = await batch.next(); result; result = await batch.next()) {
      const line = this.#awaited.get(result.id);
      this.#awaited.delete(result.id);
      if (line) await this.#advance(line, result.id);
    }
  }

  /** Kills the unfinished jobs. The next run of the list submits them again. */
  async interrupt(): Promise<void> {
    this.#interrupted = true;
    await this.#batch.kill(this.#batch.issued());
  }

  /**
   * Goes through the line's tries, until one is unfinished or final. `justReported` is the id of the try whose result
   * has just come.
   */
  async #advance(line: Line, justReported?: string): Promise<void> {
    const { jobs, capacity } = this.#batch;
    const { retries, memoryFactor, ...asked } = { ...this.#plan, ...line.size };
    const listLine = { script: line.script, outputs: line.outputs };
    for (let { memoryBytes } = asked; ; line.tries++) {
      const id = `${line.key}.${line.tries}`;
      const job = jobs.get(id);
      if (job?.state !== "reported") {
        this.#awaited.set(id, line);
        if (this.#interrupted) return;
        return this.#batch.submit(id, { ...asked, memoryBytes, command: line.command, log: null, listLine });
      }
      const { id: _, ...result } = this.#batch.resultOf(job);
      const wasRetried = (jobs.get(`${line.key}.${line.tries + 1}`)?.state ?? "killed") !== "killed";
      if (!hasFailed(result) || (line.tries > retries && !wasRetried)) {
        const { line: number, command, tries } = line;
        return this.#report({ line: number, ...result, command, tries, earlier: id !== justReported });
      }
      const raised = memoryFactor === 1 ? 0 : Math.ceil((job.request.memoryBytes * memoryFactor) / MiB) * MiB;
      memoryBytes = Math.max(asked.memoryBytes, Math.min(raised, mostMemoryFor(capacity, asked.cpus)));
    }
  }

  #requireSameRun(): void {
    const keys = new Set(this.#lines.map(({ key }) => key));
    const refuse = (problem: string, remedy: string): JobgaugeError =>
      new JobgaugeError(
        "BAD_OPTION",
        printable(`${problem}. ${remedy}, give another --dir, or clear it with --fresh.`),
      );
    for (const { id, state, request } of this.#batch.jobs.values()) {
      if (keys.has(id.replace(/\.\d+$/, ""))) {
        if (state === "killed" || request.cwd === this.#plan.cwd) continue;
        throw refuse(`the run in this --dir was started from ${request.cwd}`, "Go there");
      }
      if (state !== "open") continue;
      const command = describeCommand(request);
      throw refuse(`the run in this --dir has an unfinished job that the list lacks: ${command}`, "Put it back");
    }
  }
}
