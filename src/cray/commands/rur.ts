import type { Command } from "commander";
import { newCommand, withExamples } from "../../base/command-line/arguments.js";
import { type Console, complain, print } from "../../base/command-line/console.js";
import { keepHeapSmall } from "../../base/command-line/heap.js";
import { chunksOf } from "../../base/files/input.js";
import { printable, toJson } from "../../base/printable.js";
import { countOf } from "../../base/units.js";
import { JOULES_PER_KWH } from "../hook/run-energy.js";
import { type RurEvent, rurBatches } from "../rur/rur.js";
import type { RurRecord } from "../rur/rur-line.js";

const MAX_PROBLEMS = 1000;
/** A larger batch of records would outlive a garbage collection, and have to be copied. */
const RECORDS_PER_WRITE = 64;

interface Totals {
  joules: number | null;
  recordCount: number;
  /** Only the first MAX_PROBLEMS problems are kept. */
  problems: { line: number; message: string }[];
  problemCount: number;
}

type Found = Extract<RurEvent, { type: "record" }>;

/** Output is written as the file is read, so that neither is ever held whole. */
interface Writer {
  records(found: Found[], isFirst: boolean): string;
  end(totals: Totals): string;
}

const JSON_WRITER: Writer = {
  records: (found, isFirst) =>
    `${isFirst ? '{"records":[' : ","}${toJson(found.map(({ record }) => record)).slice(1, -1)}`,
  end: ({ recordCount, ...totals }) => `${recordCount === 0 ? '{"records":[' : ""}],${toJson(totals).slice(1)}\n`,
};

function rowOf({ apid, jobId, command }: RurRecord, joules: number): string {
  const row = `${String(apid).padStart(10)}  ${String(joules).padStart(12)}  ${jobId ?? ""}  ${command ?? ""}`;
  return `${printable(row.trimEnd())}\n`;
}

const TEXT_WRITER: Writer = {
  records: (found, isFirst) =>
    (isFirst ? `${"apid".padStart(10)}  ${"joules".padStart(12)}\n` : "") +
    found.map(({ record, joules }) => (joules === null ? "" : rowOf(record, joules))).join(""),
  end: ({ joules, recordCount, problemCount }) => {
    const energy = joules === null ? "unavailable" : `${joules} J (${(joules / JOULES_PER_KWH).toFixed(4)} kWh)`;
    return `energy: ${energy}, from ${countOf(recordCount, "record")} with ${countOf(problemCount, "problem")}\n`;
  },
};

async function summarize(file: string, writer: Writer, console: Console): Promise<void> {
  keepHeapSmall();
  const name = file === "-" ? "standard input" : file;
  const totals: Totals = { joules: null, recordCount: 0, problems: [], problemCount: 0 };
  const found: Found[] = [];
  const flush = (): void => {
    if (found.length > 0) print(console.out, writer.records(found, totals.recordCount === 0));
    totals.recordCount += found.splice(0).length;
  };
  for await (const events of rurBatches(chunksOf(file === "-" ? 0 : file, name))) {
    for (const event of events) {
      if (event.type === "record" && found.push(event) === RECORDS_PER_WRITE) flush();
      if (event.type === "end") totals.joules = event.joules;
      if (event.type !== "problem" || ++totals.problemCount > MAX_PROBLEMS) continue;
      totals.problems.push({ line: event.line, message: event.message });
      if (writer === TEXT_WRITER) complain(console, printable(`${name}, line ${event.line}: ${event.message}`));
    }
    flush();
  }
  print(console.out, writer.end(totals));
}

export function defineRur(console: Console): Command {
  const command = newCommand("rur", console)
    .description("add up the energy in a file of Cray's Resource Utilization Reporting")
    .argument("<file>", "in the spool, file or syslog form; - is standard input")
    .option("--json", "print the total, every record and the problems as JSON");
  return withExamples(command, "jobgauge cray rur /var/spool/pbs/spool/42.sdb.rur").action(
    (file: string, { json }: { json?: boolean }) => summarize(file, json ? JSON_WRITER : TEXT_WRITER, console),
  );
}
