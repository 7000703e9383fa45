// The outputs that `run` and `watch` share.
import { closeSync, mkdirSync } from "node:fs";
import { dirname, extname } from "node:path";
import type { Command } from "commander";
import { addon } from "../../base/addon/load.js";
import { parsedBy } from "../../base/command-line/arguments.js";
import { type Console, canRedraw, complain, print, wantsColour } from "../../base/command-line/console.js";
import { errnoName, messageOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { POSITIVE_TIME } from "../../base/settings/kinds.js";
import { charted, formatHtml, timelineFor } from "../report/html/document.js";
import { MOST_PHASES } from "../report/html/sections.js";
import { identityOf, OutputFile } from "../report/output-file.js";
import { expandName } from "../report/output-name.js";
import { summaryJson } from "../report/summary-json.js";
import { formatTable } from "../report/table.js";
import type { FollowedOptions, Measurement } from "../sampling/measurement.js";
import { heaviest } from "../sampling/phase-archive.js";
import type { Phases } from "../sampling/phases.js";
import type { Summary } from "../sampling/summary.js";
import { isInBatchJob } from "./batch-job.js";
import { Checkpoints } from "./checkpoints.js";
import { HeapKeeper } from "./heap-keeper.js";
import { LastReport } from "./last-report.js";
import type { Launcher } from "./launcher/launcher.js";
import { LiveView } from "./live-view.js";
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
      "write the summary as JSON; any file's name can have the patterns of sbatch, such as %j, %A, %a, %x and %t",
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

function causeOf(error: unknown): string | undefined {
  return error instanceof Error ? errnoName(error.cause) : undefined;
}

export class Outputs {
  readonly #console: Console;
  readonly #launcher: Launcher | undefined;
  readonly #summary: OutputFile | undefined;
  readonly #html: OutputFile | undefined;
  readonly #timeline = timelineFor(1);
  readonly #recording: Recording | undefined;
  readonly #lastReport: LastReport | undefined;
  readonly #checkpoints: Checkpoints;
  readonly #heapKeeper = new HeapKeeper();
  readonly #liveView: LiveView | undefined;
  #phases: Phases | undefined;
  #quiet: boolean;
  #stuck = false;

  /**
   * Throws OUTPUT_UNWRITABLE now, so that no command runs for a day only to lose its figures. The command of a batch
   * job has waited its turn, and runs with a warning in place of that.
   */
  constructor(command: Command, console: Console, launcher?: Launcher) {
    const flags = command.opts<OutputFlags>();
    const { summary, record, html } = fileNames(flags, command);
    this.#console = console;
    this.#launcher = launcher;
    this.#quiet = flags.quiet ?? false;
    if (summary !== undefined) this.#summary = this.#unlessUnwritable(() => this.#open("--summary", summary));
    if (html !== undefined) this.#html = this.#unlessUnwritable(() => this.#open("--html", html));
    if (record !== undefined) this.#recording = this.#unlessUnwritable(() => this.#record(record, flags));
    for (const file of [this.#summary, this.#html]) file?.regular?.setAside();
    this.#lastReport = launcher && new LastReport(launcher, this.#summary, wantsColour(console.error));
    this.#checkpoints = new Checkpoints(this.#summary, this.#lastReport);
    // A command that is run has the terminal to itself.
    if (!launcher && !this.#quiet && canRedraw(console.error)) this.#liveView = new LiveView(console.error);
  }

  get #mustRun(): boolean {
    return this.#launcher !== undefined && isInBatchJob();
  }

  #unlessUnwritable<T>(open: () => T): T | undefined {
    try {
      return open();
    } catch (error) {
      if (!this.#mustRun) throw error;
      complain(this.#console, `warning: ${messageOf(error)}; the command runs without it`);
      this.#quiet = false;
      return undefined;
    }
  }

  #open(option: string, name: string): OutputFile {
    const open = (): OutputFile => new OutputFile(option, name, this.#console, this.#launcher?.pid ?? process.pid);
    try {
      return open();
    } catch (error) {
      if (causeOf(error) !== "ENOENT" || !this.#mustRun) throw error;
      try {
        mkdirSync(dirname(name), { recursive: true });
      } catch {
        throw error;
      }
      return open();
    }
  }

  /** A requeued job has the same id as before, so its recording gets the next free name: job-7.run2.jgr. */
  #record(name: string, flags: RecordFlags): Recording {
    const warn = (problem: string): void => complain(this.#console, problem);
    const ending = extname(name);
    for (let run = 1; ; run++) {
      const tried = run === 1 ? name : `${name.slice(0, name.length - ending.length)}.run${run}${ending}`;
      try {
        const recording = new Recording(this.#open("--record", tried), flags, warn);
        if (run > 1) warn(`warning: ${printable(name)} exists already, so this recording is ${printable(tried)}`);
        return recording;
      } catch (error) {
        if (causeOf(error) !== "EEXIST" || !this.#mustRun) throw error;
      }
    }
  }

  get usesStandardOutput(): boolean {
    return [this.#summary, this.#html, this.#recording?.file].some((file) => file?.sharedFd === this.#console.out);
  }

  /** A measurement must be made with these options, and then be given to `follow`. */
  get measuring(): FollowedOptions {
    const followers = [
      this.#recording?.recorder,
      this.#checkpoints,
      this.#html && this.#timeline,
      this.#heapKeeper,
      this.#liveView,
    ];
    return { followers: followers.filter((follower) => follower !== undefined), isAbridged: true };
  }

  follow(measurement: Measurement): void {
    this.#phases = measurement.phases;
    this.#checkpoints.follow(measurement);
  }

  /** Leaves the files as they were, because nothing has run. */
  discard(): void {
    this.#lastReport?.withdraw("table");
    this.#lastReport?.withdraw("summary");
    this.#recording?.discard();
    for (const file of [this.#summary, this.#html]) file?.regular?.putBack();
  }

  /** Writes the summary to each output. If one fails, it says so and returns false. */
  async deliver(summary: Summary): Promise<boolean> {
    const phases = this.#phases;
    if (!phases) throw new Error("no measurement was followed");
    const recorded = this.#recording?.end(summary);
    const table = (): void =>
      print(this.#console.error, formatTable(summary, wantsColour(this.#console.error), phases.count));
    const results = [this.#quiet || this.#attempt(table)];
    this.#lastReport?.withdraw("table");
    // Half a summary in a pipe must not be followed by another.
    if (!this.#summary?.regular) this.#lastReport?.withdraw("summary");
    results.push(this.#write(this.#summary, () => summaryJson(summary, this.#heapKeeper.tidying(phases.all()))));
    this.#lastReport?.withdraw("summary");
    results.push(this.#write(this.#html, (file) => [this.#page(file, summary, phases)]));

    const outcome = (await recorded) ?? "written";
    this.#stuck = outcome === "stuck";
    const hasFailed = results.includes(false) || outcome !== "written";
    // If a file has failed, the table may be all that is left of the figures.
    if (this.#quiet && hasFailed) this.#attempt(table);
    return !hasFailed;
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

  #write(output: OutputFile | undefined, pieces: (name: string) => Iterable<string>): boolean {
    return this.#attempt(() => {
      output?.regular?.remakeFolder();
      output?.replace(pieces(output.name));
      output?.regular?.dropEarlier();
    });
  }

  #page(file: string, abridged: Summary, phases: Phases): string {
    const summary = { ...abridged, phases: heaviest(this.#heapKeeper.tidying(phases.all()), MOST_PHASES) };
    return formatHtml([{ ...charted({ file, summary }, this.#timeline, 1), phaseCount: phases.count }]);
  }

  #attempt(write: () => void): boolean {
    try {
      write();
      return true;
    } catch (error) {
      complain(this.#console, error);
      return false;
    }
  }
}
