import { type Console, complain, print, wantsColour } from "../../base/command-line/console.js";
import { printable, toJson } from "../../base/printable.js";
import type { SettingsOf } from "../../base/settings/setting.js";
import { countOf } from "../../base/units.js";
import { Batch, survey } from "../batch.js";
import { describeSize, type Size } from "../hub/capacity.js";
import type { DRIVER_SETTINGS, LIST_SETTINGS } from "../settings.js";
import { formatClosingTable } from "./closing-table.js";
import { type ListEntry, readJobList } from "./job-list.js";
import { checkInputs, checkLengths, checkSizes } from "./list-checks.js";
import { hasFailed, type LineResult, ListRun } from "./list-run.js";
import { ProgressLine } from "./progress-line.js";

export interface RunFlags {
  dir: string;
  dryRun?: boolean;
  json?: boolean;
}

interface RunSettings {
  driver: SettingsOf<typeof DRIVER_SETTINGS>;
  jobs: SettingsOf<typeof LIST_SETTINGS>;
}

const INTERRUPTS = ["SIGINT", "SIGTERM"] as const;

/** Calls `act` on the first signal. A second ends the process at once. Returns a function that stops listening. */
function onInterrupt(act: (signal: NodeJS.Signals) => void): () => void {
  const stop = (): void => INTERRUPTS.forEach((signal) => process.off(signal, hear));
  const hear = (signal: NodeJS.Signals): void => {
    stop();
    act(signal);
  };
  for (const signal of INTERRUPTS) process.on(signal, hear);
  return stop;
}

function showPlan(entries: ListEntry[], size: Size, json: boolean, console: Console): void {
  let ownSizes = 0;
  for (const { line, script, size: own } of entries) {
    const hasOwn = Object.keys(own).length > 0;
    if (hasOwn) ownSizes++;
    const text = `${line}: ${script}${hasOwn ? `  # ${describeSize({ ...size, ...own })}` : ""}`;
    print(console.out, `${json ? toJson({ line, command: script, ...own }) : printable(text)}\n`);
  }
  const sizes = `each for ${describeSize(size)}${ownSizes > 0 ? " unless its line has a size" : ""}`;
  complain(console, `the list has ${countOf(entries.length, "job")}, ${sizes}; none was submitted`);
}

export async function runList(
  path: string,
  flags: RunFlags,
  { driver, jobs }: RunSettings,
  console: Console,
): Promise<void> {
  const { dir, dryRun, json = false } = flags;
  const progress = new ProgressLine(console.error);
  const say = (text: string): void => progress.above(() => complain(console, text));
  const settings = { ...driver, dir, warn: (text: string) => say(`warning: ${text}`) };

  // The list and the request are checked before --fresh can delete anything.
  const entries = readJobList(path);
  checkLengths(entries, jobs.env);
  const capacity = await survey(settings);
  const size = { cpus: jobs.cpus, memoryBytes: jobs.memoryBytes ?? capacity.defaultBytes };
  checkSizes(entries, size, capacity, driver.maxCpus);
  // A run that is carried on checks only the inputs of the jobs that it has yet to submit.
  if (dryRun || driver.fresh) checkInputs(entries, process.cwd());
  if (dryRun) {
    showPlan(entries, size, json, console);
    return;
  }

  const results: LineResult[] = [];
  let failed = 0;
  const report = (result: LineResult): void => {
    results.push(result);
    if (hasFailed(result)) failed++;
    if (json) progress.above(() => print(console.out, `${toJson(result)}\n`));
  };
  const plan = { ...jobs, ...size, cwd: process.cwd() };

  const batch = await Batch.open(settings, capacity);
  let interruption: { signal: NodeJS.Signals; done: Promise<unknown> } | undefined;
  let stopListening = (): void => {};
  try {
    const run = new ListRun(batch, entries, plan, report);
    stopListening = onInterrupt((signal) => {
      say(`removing ${countOf(batch.issued().length, "job")}; run the same command again to carry on`);
      interruption = { signal, done: run.interrupt().catch(say) };
    });
    progress.show(() => {
      const running = batch.running().length;
      const waiting = entries.length - results.length - running;
      return `${results.length} of ${entries.length} done, ${failed} failed, ${running} running, ${waiting} waiting`;
    });
    await run.run();
    await interruption?.done;
  } finally {
    progress.remove();
    stopListening();
    await batch.close();
  }

  const fd = json ? console.error : console.out;
  print(fd, formatClosingTable(results, entries, { ...capacity, askedBytes: size.memoryBytes }, wantsColour(fd)));
  if (failed > 0) process.exitCode = 1;
  // Dying of the signal makes a script that started us stop too.
  if (interruption) process.kill(process.pid, interruption.signal);
}
