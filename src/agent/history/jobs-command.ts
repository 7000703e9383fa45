import type { Command } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print, wantsColour } from "../../base/command-line/console.js";
import { printable, toJson } from "../../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../../base/settings/config-file.js";
import { DAY_MS, formatSeconds, parseMilliseconds, spellMilliseconds } from "../../base/units.js";
import { cpuSeconds } from "../../core/sampling/span.js";
import { AGENT_SETTINGS } from "../settings.js";
import { type Findings, findRecords, isJob } from "./catalog.js";
import { type JobRun, overRequesters, runsOf } from "./job-runs.js";
import { formatJobDetails, formatJobs, formatOverRequesters } from "./jobs-table.js";

const DEFAULT_SINCE_MS = 7 * DAY_MS;
const USERS_SHOWN = 5;

interface Flags {
  since?: number;
  user?: string;
  byUser?: boolean;
  json?: boolean;
}

export function define(console: Console): Command {
  const command = newCommand("jobs", console)
    .description("list what jobs asked for and needed, from the agent's history")
    .argument("[id...]", "show these jobs in full")
    .option(
      "--since <time>",
      `only jobs that ended within this time (default: ${spellMilliseconds(DEFAULT_SINCE_MS)}, or with ids, ever)`,
      parsedBy(parseMilliseconds),
    )
    .option("--user <name>", "only this user's jobs")
    .option("--by-user", "list every user by the memory that they asked for and did not need")
    .option("--json", "print one line of JSON for each job or user");
  addFlagsAndConfig(command, { stateDir: AGENT_SETTINGS.stateDir });
  return withExamples(command, "jobgauge jobs 1234", "jobgauge jobs --since 30d --by-user").action(
    (ids: string[], flags: Flags) =>
      list(ids, flags, readSettings(command, AGENT_SETTINGS)(AGENT_SETTINGS).stateDir, console),
  );
}

/** A job's line of JSON is the summary of its leading node, with the overall figures and each node's beside it. */
function toLine({ overall, leading, records }: JobRun): object {
  const nodes = records.map(({ host, running, recording, summary }) => ({
    host,
    running,
    recording,
    wallSeconds: summary.wallSeconds,
    cpuSeconds: cpuSeconds(summary),
    requestedBytes: summary.job?.requestedBytes ?? null,
    peakNeededBytes: summary.memory.peakNeededBytes,
    oomKills: summary.oom?.kills ?? null,
  }));
  return { ...leading.summary, overall, nodes };
}

function whyMissing(id: string, { forbidden }: Findings, stateDir: string): string {
  if ([...forbidden].some((other) => isJob(id, other))) return `the record of job ${id} is only for its owner and root`;
  const advice = /^\d+_\d+$/.test(id)
    ? ` An array element goes by its own number: "sacct -X -o JobIDRaw -j ${id}" gives it.`
    : "";
  return `there is no record of job ${id} in ${stateDir}.${advice}`;
}

function format(runs: JobRun[], hasIds: boolean, { byUser, json }: Flags, colour: boolean): string {
  const users = overRequesters(runs);
  if (json) return (byUser ? users : runs.map(toLine)).map((line) => `${toJson(line)}\n`).join("");
  if (byUser) return formatOverRequesters(users, colour);
  const more = hasIds
    ? runs.map((run) => formatJobDetails(run, colour))
    : users.length > 0
      ? [formatOverRequesters(users.slice(0, USERS_SHOWN), colour)]
      : [];
  return [formatJobs(runs, colour), ...more].join("\n");
}

async function list(ids: string[], flags: Flags, stateDir: string, console: Console): Promise<void> {
  const sinceMs = flags.since ?? (ids.length > 0 ? Infinity : DEFAULT_SINCE_MS);
  const findings = await findRecords(stateDir, { ids, endedSinceMs: Date.now() - sinceMs });
  for (const problem of findings.problems) complain(console, printable(`warning: ${problem}`));
  const runs = runsOf(findings.records, Date.now()).filter(
    ({ overall }) => overall.user === (flags.user ?? overall.user),
  );

  if (runs.length > 0) print(console.out, format(runs, ids.length > 0, flags, wantsColour(console.out)));
  else if (ids.length === 0)
    complain(
      console,
      printable(`${stateDir} has no jobs that you may read from the last ${formatSeconds(sinceMs / 1000)}`),
    );
  for (const id of ids.filter((wanted) => !runs.some(({ overall }) => isJob(wanted, overall.id)))) {
    complain(console, printable(whyMissing(id, findings, stateDir)));
    process.exitCode = 1;
  }
}
