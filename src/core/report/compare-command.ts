import type { Command } from "commander";
import { newCommand, parsedBy, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print, wantsColour } from "../../base/command-line/console.js";
import { abbreviated, printable, toJson } from "../../base/printable.js";
import { countOf, parseBytes, parseShare } from "../../base/units.js";
import type { Summary } from "../sampling/summary.js";
import { type Allowance, compare } from "./compare.js";
import { formatComparison } from "./compare-table.js";
import { readSummary } from "./input.js";

interface Flags {
  failAbove?: Allowance;
  json?: boolean;
}

/** Reads a share or a size. A bare 10 could be meant as either, and so is refused. */
function parseAllowance(text: string): Allowance {
  if (text.includes("%")) return { share: parseShare(text) };
  if (/[a-z]\s*$/i.test(text)) return { bytes: parseBytes(text) };
  throw new Error("Expected a share such as 10% or a size such as 200M.");
}

export function define(console: Console): Command {
  const command = newCommand("compare", console)
    .description("compare two runs phase by phase")
    .argument("<before>", "a recording or a summary")
    .argument("<after>", "another")
    .option(
      "--fail-above <rise>",
      "exit 1 if the needed peak of the whole or of a phase rose by more than this share or size",
      parsedBy(parseAllowance),
    )
    .option("--json", "print one line of JSON for each phase, and one for the whole");
  return withExamples(command, "jobgauge compare main.json branch.json --fail-above 10%").action(
    (before: string, after: string, flags: Flags) => compareFiles(before, after, flags, console),
  );
}

async function compareFiles(before: string, after: string, flags: Flags, console: Console): Promise<void> {
  const read = (file: string): Promise<Summary> =>
    readSummary(file, (event) => {
      if (event.type === "warning") complain(console, `warning: ${printable(event.message)}`);
    });
  const comparison = compare(await read(before), await read(after), flags.failAbove);
  const { changes, doubts } = comparison;
  print(
    console.out,
    flags.json
      ? changes.map((change) => `${toJson(change)}\n`).join("")
      : formatComparison(printable(`${after} against ${before}`), comparison, wantsColour(console.out)),
  );
  if (!flags.failAbove) return;

  const names = changes
    .filter(({ regressed }) => regressed)
    .map(({ phase }) => (phase === null ? "the whole run" : `phase "${abbreviated(phase, 48)}"`));
  const more = names.length > 3 ? ` and ${countOf(names.length - 3, "more", "more")}` : "";
  const rises =
    names.length > 0 ? [`Needed memory rose by more than is allowed in ${names.slice(0, 3).join(", ")}${more}.`] : [];
  for (const failure of [...rises, ...doubts]) {
    complain(console, failure);
    process.exitCode = 1;
  }
}
