// The outputs that `run` and `watch` share.
import { closeSync } from "node:fs";
import type { Command } from "commander";
import { addon } from "../../base/addon/load.js";
import { parsedBy } from "../../base/command-line/arguments.js";
import { type Console, complain, print, wantsColour } from "../../base/command-line/console.js";
import { toJson } from "../../base/printable.js";
import { POSITIVE_TIME } from "../../base/settings/kinds.js";
import { charted, formatHtml, timelineFor } from "../report/html/document.js";
import type { Timeline } from "../report/html/timeline.js";
import { expandName, identityOf, OutputFile } from "../report/output-file.js";
import { formatTable } from "../report/table.js";
import type { Follower } from "../sampling/follower.js";
import type { Summary } from "../sampling/summary.js";
import { type RecordFlags, Recording } from "./recording-output.js";

interface OutputFlags extends RecordFlags {
  summary?: string;
  record?: string;
  html?: string;
  quiet?: boolean;
}

export function addOutputOptions(command: Command): Command {
  return command
    .option(
      "--summary <file>",
      "write the summary as JSON; in any file's name, %h, %j, %s and %t become host, job, step and task",
    )
    .option("--record <file>", 'keep a recording as the job runs, for "jobgauge report"')
    .option(
      "--resolution <time>",
      "record buckets of this width, and not ones that widen with age; the interval gives every sample",
      parsedBy(POSITIVE_TIME.read),
    )
    .option("--overwrite", "let --record replace a file that exists")
    .option("--html <file>", "write a report with charts")
    .option("-q, --quiet", "print no table");
}

/** Gives the files' names, with %h and the like filled in. Has `command` refuse flags that do not go together. */
function fileNames(flags: OutputFlags, command: Command): Pick<OutputFlags, "summary" | "record" | "html"> {
  const stray = (["resolution", "overwrite"] as const).find((flag) => flags[flag] !== undefined);
  if (stray && flags.record === undefined) command.error(`--${stray} has no effect without --record`);

  const names: ReturnType<typeof fileNames> = {};
  const users = new Map<string | null, string>();
  for (const flag of ["summary", "record", "html"] as const) {
    const pattern = flags[flag];
    if (pattern === undefined) continue;
    const name = expandName(pattern, process.env);
    const identity = identityOf(name);
    if (identity !== null && users.has(identity))
      command.error(`--${users.get(identity)} and --${flag} name the same file`);
    users.set(identity, flag);
    names[flag] = name;
  }
  return names;
}

export class Outputs {
  readonly followers: Follower[];
  readonly #console: Console;
  readonly #quiet: boolean;
  readonly #summary: OutputFile | undefined;
  readonly #html: { file: OutputFile; timeline: Timeline } | undefined;
  readonly #recording: Recording | undefined;
  #stuck = false;

  /** Throws OUTPUT_UNWRITABLE now, so that no job runs for a day only to lose its figures. */
  constructor(command: Command, console: Console, holderPid: number) {
    const flags = command.opts<OutputFlags>();
    const { summary, record, html } = fileNames(flags, command);
    this.#console = console;
    this.#quiet = flags.quiet ?? false;
    if (summary !== undefined) this.#summary = new OutputFile("--summary", summary, console, holderPid);
    if (html !== undefined) {
      this.#html = { file: new OutputFile("--html", html, console, holderPid), timeline: timelineFor(1) };
    }
    if (record !== undefined) this.#recording = new Recording(record, flags, console, holderPid);
    this.followers = [this.#recording?.recorder, this.#html?.timeline].filter((follower) => follower !== undefined);
  }

  get usesStandardOutput(): boolean {
    return [this.#summary, this.#html?.file, this.#recording?.file].some(
      (file) => file?.sharedFd === this.#console.out,
    );
  }

  /** Calls `measure`, and writes its summary to each output. If one fails, it says so and returns false. */
  async deliver(measure: () => Promise<Summary>): Promise<boolean> {
    let summary: Summary;
    try {
      summary = await measure();
    } catch (error) {
      this.#recording?.discard();
      throw error;
    }
    const recorded = this.#recording?.end(summary);
    const table = (): void => print(this.#console.error, formatTable(summary, wantsColour(this.#console.error)));
    const results = [
      this.#quiet || (await this.#attempt(table)),
      await this.#attempt(() => this.#summary?.write([`${toJson(summary, 2)}\n`])),
      await this.#attempt(() => this.#writeHtml(summary)),
      ((await recorded) ?? "written") === "written",
    ];
    this.#stuck = (await recorded) === "stuck";
    // If a file has failed, the table may be all that is left of the figures.
    if (this.#quiet && results.includes(false)) await this.#attempt(table);
    return !results.includes(false);
  }

  /** Ends the process if a write to the recording is stuck, which would keep it from ending in the usual way. */
  exitIfStuck(status: number, before: () => void = () => {}): void {
    if (!this.#stuck) return;
    // The kernel closes standard output and error only once the stuck thread has ended, and their readers would wait for that.
    if (!this.usesStandardOutput) this.#close(this.#console.out);
    this.#close(this.#console.error);
    before();
    addon().exitNow(status);
  }

  #close(fd: number): void {
    try {
      closeSync(fd);
    } catch {
      // The descriptor was closed already.
    }
  }

  async #writeHtml(summary: Summary): Promise<void> {
    if (!this.#html) return;
    const { file, timeline } = this.#html;
    await file.write([formatHtml([charted({ file: file.name, summary }, timeline, 1)])]);
  }

  async #attempt(write: () => Promise<void> | void): Promise<boolean> {
    try {
      await write();
      return true;
    } catch (error) {
      complain(this.#console, error);
      return false;
    }
  }
}
