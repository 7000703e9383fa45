import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print } from "../../base/command-line/console.js";
import { printable, toJson } from "../../base/printable.js";
import { addFlagsAndConfig, readSettings } from "../../base/settings/config-file.js";
import { readPbsFolders } from "../../clients/pbs/conf.js";
import { alignColumns } from "../../core/report/terminal.js";
import { meansJob } from "../../core/schedulers/jobs.js";
import { LEDGER } from "../hook/ledger.js";
import { figuresIn, JOULES_PER_KWH, rurJoulesOf } from "../hook/run-energy.js";
import { defaultStateDir, POWER_SETTINGS } from "../hook/settings.js";
import { storeIn } from "../store.js";

const kwh = (joules: number | null): string => (joules === null ? "unavailable" : (joules / JOULES_PER_KWH).toFixed(4));

function list(stateDir: string, ids: string[], json: boolean, console: Console): void {
  const ledger = storeIn(stateDir, LEDGER).peek();
  const figureOf = figuresIn(ledger);
  const runs = ledger.runs
    .filter(({ id }) => ids.length === 0 || ids.some((wanted) => meansJob(wanted, id)))
    .map((run) => {
      const { id: job, runCount, host, state, nids, shared, counterJoules, billedJoules } = run;
      const sources = { counterJoules, rurJoules: rurJoulesOf(run), billedJoules };
      return { job, runCount, host, state, nids, ...figureOf(run), shared, ...sources };
    });
  const rows = runs.map(({ job, runCount, state, joules, billedJoules, source, shared, partial, nids }) => {
    const basis = [source, ...(shared ? ["shared"] : []), ...(partial ? ["partial"] : [])].join(", ");
    return [job, `${runCount}`, state, kwh(joules), billedJoules === null ? "" : kwh(billedJoules), basis, nids].map(
      printable,
    );
  });
  const lines = json
    ? runs.map((run) => toJson(run))
    : alignColumns([["job", "run", "state", "kWh", "billed", "from", "nids"], ...rows]);
  if (runs.length > 0) print(console.out, `${lines.join("\n")}\n`);
  else if (ids.length === 0) complain(console, printable(`the ledger in ${stateDir} has no jobs`));
  for (const wanted of ids.filter((each) => !runs.some(({ job }) => meansJob(each, job)))) {
    complain(console, printable(`the ledger in ${stateDir} has no job ${wanted}`));
    process.exitCode = 1;
  }
}

export function defineLedger(console: Console): Command {
  const command = newCommand("ledger", console)
    .description("list the energy that the PBS hook has charged to jobs")
    .argument("[id...]", "only these jobs")
    .option("--json", "print one line of JSON for each run of a job");
  addFlagsAndConfig(command, { stateDir: POWER_SETTINGS.stateDir });
  return withExamples(command, "jobgauge cray ledger 42").action((ids: string[], { json = false }) => {
    const { stateDir } = readSettings(command, POWER_SETTINGS)(POWER_SETTINGS);
    list(stateDir ?? defaultStateDir(readPbsFolders(process.env)), ids, json, console);
  });
}
