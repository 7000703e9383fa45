import { constants } from "node:os";
import type { Command } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import { type Console, print } from "../../base/command-line/console.js";
import { wholeNumber } from "../../base/settings/kinds.js";
import { readCgroupHost } from "../linux/cgroup/host.js";
import { survey } from "../measure/scopes.js";
import { buildStage } from "./stage.js";
import { formatHeading, formatTrial } from "./text.js";
import { afterRests, HOLDS_MS, planSpikes, runTrial, SPIKE_BYTES } from "./trial.js";

interface Flags {
  rates: (number | "default")[];
  targets: number[];
  spikes: number;
  json?: boolean;
}

const RATE = wholeNumber(1, 10_000, 'whole numbers from 1 to 10000, or "default", with commas between them');
const COUNT = wholeNumber(1, 1024, "whole numbers from 1 to 1024, with commas between them");

const ratesIn = (text: string): Flags["rates"] =>
  text.split(",").map((word) => (word === "default" ? word : RATE.read(word)));
const countsIn = (text: string): number[] => text.split(",").map(COUNT.read);

export function define(console: Console): Command {
  const command = newCommand("bench", console)
    .description("measure what each sampling rate costs and catches on this host")
    .option("--rates <list>", 'samples a second, or "default" to rest while memory is still', parsedBy(ratesIn), [
      "default",
      100,
      1000,
      10_000,
    ])
    .option("--targets <list>", "numbers of targets sampled at once", parsedBy(countsIn), [1, 16, 128])
    .option("--spikes <count>", "spikes of each length in each trial", parsedBy(wholeNumber(1, 1000).read), 20)
    .option("--json", "print one line of JSON for each trial");
  return withExamples(command, "jobgauge bench --rates 200,1000 --targets 1").action((flags: Flags) =>
    bench(flags, console),
  );
}

async function bench({ rates, targets, spikes, json }: Flags, console: Console): Promise<void> {
  const surroundings = survey(readCgroupHost(), process.env);
  for (const [index, count] of targets.entries()) {
    const stage = await buildStage(surroundings, count);
    // Ending the workload ends the trial, and so lets the stage be cleared before we exit.
    let interruptedBy: NodeJS.Signals | undefined;
    const interrupt = (signal: NodeJS.Signals): void => {
      interruptedBy = signal;
      void stage.spiker.close();
    };
    process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
    try {
      if (index === 0 && !json) print(console.out, formatHeading(stage.scope));
      for (const rate of rates) {
        // A spike that comes after a rest takes thirty times as long, so there are fewer.
        const plans = planSpikes(HOLDS_MS, rate === "default" ? Math.ceil(spikes / 10) : spikes, SPIKE_BYTES);
        const trial = await runTrial(stage, rate, rate === "default" ? afterRests(plans) : plans);
        print(console.out, json ? `${JSON.stringify(trial)}\n` : formatTrial(trial));
      }
    } finally {
      await stage.close();
      process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
      if (interruptedBy) process.exit(128 + constants.signals[interruptedBy]);
    }
  }
}
