// What the driver and the wrapper write for each other. The wrapper's side is in native/tools/parasol/main.cpp,
// and again in integrations/parasol/wrapper.sh.
//
// A job file is words that each end in NUL:  FORMAT HEARTBEAT_MS FOLDER LOG NAME=VALUE... -- COMMAND...
// A claim and a result are one line each, whose unknown fields are ignored:
//
//   host=node01 hubId=17 startMs=1798175696123 heartbeatMs=5000
//   host=node01 status=768 stopped=0 startMs=1798175696123 endMs=1798175699001 userUs=820000 systemUs=0 residentKiB=1480
import { KiB } from "../../base/units.js";
import type { JobEnding, JobRequest } from "../job.js";
import { markTestedPipes } from "./tested-pipes.js";

const JOB_FORMAT = "1";
/** A longer line is taken for one that has not ended. */
const LONGEST_LINE = 4 * KiB;
const HIGHEST_STATUS = 0xffff;

export interface AttemptClaim {
  host: string | null;
  hubId: number | null;
  startMs: number | null;
  heartbeatMs: number | null;
}

export interface WrapperResult {
  ending: JobEnding;
  /** Whether the wrapper was told to stop before the command had ended. */
  stopped: boolean;
}

const NOTES = new Map([
  ["no-launcher", "memory was not measured, because jobgauge's launcher is not installed on the node"],
  ["no-log", "the command was not run, because its log file could not be written"],
]);

function wordsOf({ command, listLine }: JobRequest, runDir: string): string[] {
  if (!listLine) return typeof command === "string" ? ["/bin/sh", "-c", "--", command] : command;
  const { script } = listLine;
  // Bash would read ~/.bashrc if the node's daemon had been started through ssh.
  const bash = ["/bin/bash", "--norc", "-c", "--"];
  if (!script.includes("|")) return [...bash, script];
  return [...bash, `. "$1"; shift; ${markTestedPipes(script)}`, "/bin/bash", `${runDir}/pipes.bash`];
}

export function formatJobFile(request: JobRequest, runDir: string, log: string, heartbeatMs: number): string {
  const variables = Object.entries(request.env).map(([name, value]) => `${name}=${value}`);
  return `${[JOB_FORMAT, heartbeatMs, request.cwd, log, ...variables, "--", ...wordsOf(request, runDir)].join("\0")}\0`;
}

function fieldsOf(text: string) {
  const line = text.slice(0, text.slice(0, LONGEST_LINE).indexOf("\n") + 1);
  const fields = new Map(Array.from(line.matchAll(/\b(\w+)=(\S+)/g), ([, name, value]) => [name, value]));
  const word = (name: string): string | null => fields.get(name) ?? null;
  const count = (name: string, times = 1, over = 1): number | null =>
    /^\d{1,15}$/.test(word(name) ?? "") ? (Number(word(name)) * times) / over : null;
  return { word, count };
}

/** A claim holds from the moment that its file exists, so it may have nothing in it yet. */
export function parseClaim(text: string): AttemptClaim {
  const { word, count } = fieldsOf(text);
  return { host: word("host"), hubId: count("hubId"), startMs: count("startMs"), heartbeatMs: count("heartbeatMs") };
}

/** Returns null until the whole line has been written. */
export function parseWrapperResult(text: string): WrapperResult | null {
  const { word, count } = fieldsOf(text);
  const status = count("status");
  if (status === null || status > HIGHEST_STATUS) return null;
  const ending = {
    status,
    host: word("host"),
    startMs: count("startMs"),
    endMs: count("endMs"),
    userSeconds: count("userUs", 1, 1e6),
    systemSeconds: count("systemUs", 1, 1e6),
    residentBytes: count("residentKiB", KiB),
    totalResidentBytes: count("totalResidentKiB", KiB),
    addressSpaceBytes: count("addressSpaceKiB", KiB),
    note: NOTES.get(word("note") ?? "") ?? null,
  };
  return { ending, stopped: count("stopped") === 1 };
}
