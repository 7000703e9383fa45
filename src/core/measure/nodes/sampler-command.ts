// The sampler that `run` starts on each other node of its job. It measures until its standard input ends.
import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { addon } from "../../../base/addon/load.js";
import type { NativeTarget } from "../../../base/addon/target-types.js";
import { newCommand } from "../../../base/command-line/arguments.js";
import { type Console, print } from "../../../base/command-line/console.js";
import { addFlags, settingsFromFlags } from "../../../base/settings/flags.js";
import { readCgroupHost } from "../../linux/cgroup/host.js";
import type { Follower, Update } from "../../sampling/follower.js";
import { Measurement, type Target } from "../../sampling/measurement.js";
import { SAMPLING_SETTINGS } from "../../sampling/settings.js";
import type { Summary } from "../../sampling/summary.js";
import { SCHEDULERS } from "../../schedulers/index.js";
import { fromEnvironment } from "../../schedulers/jobs.js";
import { taggedCommand } from "../placement.js";
import { cpusIn, enclosingCgroup, type Surroundings, survey } from "../scopes.js";
import { cgroupSource, readOnlyCounters } from "../target-parts.js";
import { type Farewell, linesOf, reportOf } from "./messages.js";

export function define(console: Console): Command {
  const command = addFlags(newCommand("sample-node", console), SAMPLING_SETTINGS).option("--tag <variable>");
  return command.action(({ tag }: { tag?: string }) => sample(command, tag, console));
}

function targetIn(surroundings: Surroundings, tag: string | undefined): Target {
  const cgroup = readOnlyCounters(enclosingCgroup(surroundings, "job"));
  const tree = { procDir: surroundings.host.procDir, rootPid: process.pid, rootIsLauncher: true, excludedPids: [] };
  const native: NativeTarget = { cgroup, overhead: { of: "process", helperPids: [] }, isSuspendedWithUs: true };
  if (tag !== undefined) native.command = taggedCommand(surroundings, tree, tag);
  const { job } = surroundings;
  return { native, source: cgroupSource(cgroup.version, "job"), job, cpus: cpusIn(surroundings, "job"), notes: [] };
}

/** A cancel or a time limit kills the sampler with no last word, so it reports as it goes: at a new peak, and now and then. */
function reporting(report: () => void): Follower {
  let told = { seconds: -Infinity, peakBytes: 0, kills: 0 };
  return {
    isPatient: true,
    begin() {},
    add({ latest: { endSeconds: seconds, peakNeededBytes: peakBytes, totals }, ended }: Update) {
      const kills = totals.oomKills ?? 0;
      const hasNews = kills > told.kills || peakBytes > 1.02 * told.peakBytes;
      if (ended || !(hasNews || seconds - told.seconds > Math.max(seconds / 10, 10))) return;
      told = { seconds, peakBytes, kills };
      report();
    },
  };
}

async function sample(command: Command, tag: string | undefined, console: Console): Promise<void> {
  addon().outliveJob();
  const { otherNodes } = SCHEDULERS.find((scheduler) => scheduler.readEnvironment(process.env).id) ?? {};
  const env = otherNodes?.environmentThere(process.env) ?? process.env;
  const index = Number(fromEnvironment(env, "nodeIndex"));
  const send = (summary: Summary): void => {
    for (const line of linesOf(index, reportOf(summary))) print(console.out, line);
  };
  const followers = [reporting(() => send(measurement.soFar()))];
  const options = { ...settingsFromFlags(command, SAMPLING_SETTINGS), followers };
  const target = targetIn(survey(readCgroupHost(), env), tag);
  const measurement = new Measurement(target, { command: null, watched: null }, options);
  measurement.watch.takeBatch();

  const said = await text(process.stdin);
  const { exit, late, ofScripts, ofSteps }: Farewell = said.endsWith("\n")
    ? JSON.parse(said)
    : { exit: null, late: [] };
  measurement.amend({ job: target.job && { ...target.job, ...ofScripts } });
  send(measurement.conclude({ exit, complete: exit !== null && !late.includes(index), signs: ofSteps }));
}
