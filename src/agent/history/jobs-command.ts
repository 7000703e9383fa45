import { type Command, Option } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print, wantsColour } from "../../base/command-line/console.js";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import { printable, toJson } from "../../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../../base/settings/config-file.js";
import { oneOf, UNBOUNDED, wholeNumber } from "../../base/settings/kinds.js";
import { DAY_MS, spellMilliseconds } from "../../base/units.js";
import { userId } from "../../base/users.js";
import { AGENT_SETTINGS } from "../settings.js";
import { forEachRun, type Query, recordingOf, summaryOf } from "./catalog.js";
import { isWanted, stepIn } from "./job-ids.js";
import type { JobRun, NodeRecord } from "./job-runs.js";
import { jobsCsv, wasteCsv } from "./jobs-csv.js";
import { JOB_ORDERS, Shortlist, WASTE_ORDERS } from "./jobs-order.js";
import { formatJobDetails, formatJobs, formatWaste, localTime, type NodeFiles } from "./jobs-table.js";
import { parseMoment } from "./moment.js";
import { type Grouping, Tallies } from "./waste.js";

const DEFAULT_SPAN_MS = 7 * DAY_MS;
const USERS_SHOWN = 5;

interface Flags extends Pick<Query, "name" | "user" | "account"> {
  since?: number;
  until?: number;
  sort?: string;
  limit?: number;
  byUser?: boolean;
  byAccount?: boolean;
  format?: "text" | "csv";
  json?: boolean;
}

export function define(console: Console): Command {
  const span = spellMilliseconds(DEFAULT_SPAN_MS);
  const orders = [...JOB_ORDERS.keys()];
  const command = newCommand("jobs", console)
    .description("list what jobs asked for and needed, from the agent's history")
    .argument("[id...]", "show these jobs in full: 1234, 1234_7, 1234.batch, or a whole array by its id")
    .option(
      "--since <time>",
      `only jobs that ended since this date or time ago (default: ${span}, or with ids, ever)`,
      parsedBy((text) => parseMoment(text, "start")),
    )
    .option(
      "--until <time>",
      "only jobs that ended by this date or time ago",
      parsedBy((text) => parseMoment(text, "end")),
    )
    .option("--name <name>", "only jobs of this name")
    .option("--user <name>", "only this user's jobs")
    .option("--account <name>", "only this account's jobs")
    .option("--by-user", "rank the users by what they asked for and did not use")
    .addOption(new Option("--by-account", "rank the accounts in the same way").conflicts("byUser"))
    .option("--sort <field>", `the order: ${orders.join(", ")}`, parsedBy(oneOf(orders).read))
    .option(
      "--limit <count>",
      "only the latest so many, or the first of another order",
      parsedBy(wholeNumber(1, UNBOUNDED).read),
    )
    .option("--format <format>", "text or csv", parsedBy(oneOf(["text", "csv"]).read))
    .addOption(new Option("--json", "print one line of JSON for each job, user or account").conflicts("format"));
  addFlagsAndConfig(command, { stateDir: AGENT_SETTINGS.stateDir });
  return withExamples(
    command,
    "jobgauge jobs 1234",
    "jobgauge jobs --since 30d --by-user",
    "jobgauge jobs --since 2026-01-01 --until 2026-01-31 --sort cpu-waste --limit 20",
  ).action((words: string[], flags: Flags) => {
    const ids = words.flatMap((word) => word.split(",").map((id) => id.trim())).filter(Boolean);
    if (words.length > 0 && ids.length === 0) command.error(`expected a job's id, but got ${toJson(words.join(" "))}`);
    if ((flags.since ?? -Infinity) >= (flags.until ?? Infinity)) command.error("--since must be earlier than --until");
    if ((flags.byUser || flags.byAccount) && !WASTE_ORDERS.has(flags.sort ?? "memory-waste")) {
      command.error(`users and accounts can be sorted by ${[...WASTE_ORDERS.keys()].join(", ")}`);
    }
    return new Listing(readSettings(command, AGENT_SETTINGS)(AGENT_SETTINGS).stateDir, ids, flags, console).print();
  });
}

class Listing {
  readonly #stateDir: string;
  readonly #ids: string[];
  readonly #flags: Flags;
  readonly #console: Console;
  /** For each id that was asked for, the ids of the jobs that it names. */
  readonly #found: Map<string, Set<string>>;

  constructor(stateDir: string, ids: string[], flags: Flags, console: Console) {
    this.#stateDir = stateDir;
    this.#ids = ids;
    this.#flags = flags;
    this.#console = console;
    this.#found = new Map(ids.map((id) => [id, new Set()]));
  }

  async print(): Promise<void> {
    const { byUser, byAccount, sort, limit = Infinity, name, user, account, since, until } = this.#flags;
    const grouping = byAccount ? "account" : byUser ? "user" : null;
    const endedSinceMs = since ?? (this.#ids.length > 0 ? 0 : (until ?? Date.now()) - DEFAULT_SPAN_MS);
    // A ranking leaves out running jobs, so their recordings need not be read.
    const endedBeforeMs = until ?? (grouping && this.#ids.length === 0 ? Date.UTC(9999, 0) : Infinity);
    const tallies = new Tallies(grouping ?? "user");
    const shortlist = new Shortlist(sort ?? "started", limit);
    let count = 0;
    const query = { ids: this.#ids, name, user, account, endedSinceMs, endedBeforeMs };
    await forEachRun(
      this.#stateDir,
      query,
      (problem) => this.#say(`warning: ${problem}`),
      (run) => {
        count++;
        tallies.add(run);
        if (!grouping) shortlist.add(run);
        for (const id of this.#idsOf(run)) this.#found.get(id)?.add(run.overall.id);
      },
    );
    // A user who has left may still be in the history.
    if (count === 0 && user !== undefined && userId(user) === null) {
      throw new JobgaugeError(
        "BAD_OPTION",
        printable(`there is no user "${user}" on this host, and no job of that user`),
      );
    }

    if (count === 0 && this.#ids.length === 0) {
      const period = `from ${localTime(Math.max(endedSinceMs, 0))} to ${until === undefined ? "now" : localTime(Math.max(until, 0))}`;
      this.#say(`${this.#stateDir} has no jobs that you may read ${period}`);
    }
    if (count > 0 || this.#flags.format === "csv") {
      if (grouping) this.#printRanking(grouping, tallies);
      else await this.#printJobs(shortlist.runs(), tallies);
    }
    const privacy = process.geteuid?.() === 0 ? "" : " that you may read: a record is only for its owner and root";
    for (const [id, jobs] of this.#found) {
      if (jobs.size === 0) this.#fail(`there is no record of job ${id} in ${this.#stateDir}${privacy}`);
    }
  }

  #idsOf({ records }: JobRun): string[] {
    return this.#ids.filter((id) => records.some(({ row }) => isWanted(id, row)));
  }

  #printRanking(grouping: Grouping, tallies: Tallies): void {
    const { sort = "", limit, json, format } = this.#flags;
    const ranked = tallies.ranked(WASTE_ORDERS.get(sort) ?? "unneededByteSeconds").slice(0, limit);
    if (json) this.#write(ranked.map(([name, waste]) => `${toJson({ [grouping]: name, ...waste })}\n`).join(""));
    else
      this.#write(format === "csv" ? wasteCsv(grouping, ranked) : formatWaste(ranked, wantsColour(this.#console.out)));
  }

  async #printJobs(runs: JobRun[], tallies: Tallies): Promise<void> {
    if (this.#flags.format === "csv") {
      this.#write(jobsCsv(runs));
      return;
    }
    if (this.#flags.json) {
      for (const run of runs) await this.#printLine(run);
      return;
    }
    const colour = wantsColour(this.#console.out);
    this.#write(formatJobs(runs, colour));
    // The elements of a whole array get a row each, and no more.
    for (const run of runs.filter((each) => this.#idsOf(each).some((id) => this.#found.get(id)?.size === 1))) {
      const nodes = await this.#filesOf(run, run.records);
      if (nodes.length > 0) this.#write(`\n${formatJobDetails(nodes, colour)}`);
    }
    const users = tallies.ranked("unneededByteSeconds").slice(0, USERS_SHOWN);
    if (this.#ids.length === 0 && users.length > 0) this.#write(`\n${formatWaste(users, colour)}`);
  }

  /** A job's line of JSON is the summary of its leading node, with the overall figures and each node's beside it. */
  async #printLine(run: JobRun): Promise<void> {
    const [leading] = await this.#filesOf(run, [run.leading]);
    if (!leading) return;
    const nodes = run.records.map((record) => {
      const { wallSeconds, cpuSeconds, requestedBytes, peakNeededBytes, oomKills } = record.row;
      const place = {
        host: record.host,
        running: record.running !== null,
        recording: recordingOf(this.#stateDir, record),
      };
      return { ...place, wallSeconds, cpuSeconds, requestedBytes, peakNeededBytes, oomKills };
    });
    const overall = { ...run.overall, startedAt: new Date(run.startMs).toISOString() };
    this.#write(`${toJson({ ...leading.summary, overall, nodes })}\n`);
  }

  /** Reads the summaries of some of a run's nodes. If only steps of the job were asked for, those are the phases. */
  async #filesOf(run: JobRun, records: NodeRecord[]): Promise<NodeFiles[]> {
    const steps = this.#idsOf(run).map((id) => stepIn(id, run.leading.row));
    // The step extern lasts as long as its job, and is no phase.
    const phases = steps.every((step) => step !== null && step !== "extern") ? steps.map((step) => `step ${step}`) : [];
    const nodes: NodeFiles[] = [];
    for (const record of records) {
      const { host } = record;
      try {
        const summary = await summaryOf(this.#stateDir, record);
        const wanted = summary.phases.filter(({ name }) => phases.length === 0 || phases.includes(name));
        nodes.push({ host, recording: recordingOf(this.#stateDir, record), summary: { ...summary, phases: wanted } });
      } catch (error) {
        this.#say(`warning: skipped the summary of job ${run.overall.listedId} on ${host}: ${reasonOf(error)}`);
      }
    }
    const isMissing = (phase: string): boolean =>
      !nodes.some(({ summary }) => summary.phases.some(({ name }) => name === phase));
    if (nodes.length === run.records.length) {
      for (const phase of phases.filter(isMissing)) this.#fail(`job ${run.overall.listedId} has no ${phase}`);
    }
    return nodes;
  }

  #write(text: string): void {
    print(this.#console.out, text);
  }

  #say(text: string): void {
    complain(this.#console, printable(text));
  }

  #fail(text: string): void {
    this.#say(text);
    process.exitCode = 1;
  }
}
