// Whether the request holds for real programs, and how much more it is than the least that runs at full speed.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AbortError, type MeasureOptions, measure, type Summary } from "../src/api/index.js";
import { MiB } from "../src/base/units.js";
import { withMargin } from "../src/core/advice/request.js";
import { PACKAGES, PROGRAMS, type Program, writeInputs } from "./programs.js";
import { inFolder } from "./recordings.js";
import { alternate, median, printTable, ratiosOf } from "./rounds.js";

const ROUNDS = 3;
/** A run that takes up to this many times as long as one with no limit is at full speed. */
const FULL_SPEED = 1.2;
/** The search for the least limit ends when its bounds are this close. */
const PRECISION = 1.06;

const DROP_FROM_CACHE = `import os, pathlib
for path in pathlib.Path().rglob("*"):
    if path.is_file():
        with path.open() as file: os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)`;

/** Runs a shell line with none of the folder's files in the cache. Its patience starts only with the line. */
function runCold(folder: string, line: string, options: MeasureOptions = {}, patienceSeconds = 3600): Promise<Summary> {
  execFileSync("sh", ["-c", 'sync -f . && python3 -c "$0"', DROP_FROM_CACHE], { cwd: folder });
  const signal = AbortSignal.timeout(Math.round(1000 * (patienceSeconds + 0.5)));
  return measure(["sh", "-c", line], {
    cwd: folder,
    scope: "command",
    stdout: "ignore",
    stderr: "ignore",
    signal,
    ...options,
  });
}

/** Gives infinity for a run that fails, or that is stopped because it has taken longer than `patienceSeconds`. */
async function secondsAt(
  folder: string,
  line: string,
  bytes: number | undefined,
  patienceSeconds: number,
): Promise<number> {
  try {
    const { exit, wallSeconds } = await runCold(
      folder,
      line,
      { memoryLimitBytes: bytes, intervalMs: 100 },
      patienceSeconds,
    );
    return exit?.code === 0 ? wallSeconds : Infinity;
  } catch (error) {
    if (error instanceof AbortError) return Infinity;
    throw error;
  }
}

/** Noise makes a run slower and never faster, so one that is only a little slow gets a second try. */
async function leastAtFullSpeed(folder: string, line: string, enoughBytes: number, seconds: number): Promise<number> {
  const allowed = FULL_SPEED * seconds;
  let [tooLittle, enough] = [enoughBytes / 4, enoughBytes];
  const isFast = async (bytes: number): Promise<boolean> => {
    const first = await secondsAt(folder, line, bytes, allowed);
    return first <= allowed || (first < Infinity && (await secondsAt(folder, line, bytes, allowed)) <= allowed);
  };
  while (tooLittle > 2 * MiB && (await isFast(Math.round(tooLittle)))) [tooLittle, enough] = [tooLittle / 4, tooLittle];
  while (enough / tooLittle > PRECISION) {
    const middle = Math.round(Math.sqrt(tooLittle * enough));
    if (await isFast(middle)) enough = middle;
    else tooLittle = middle;
  }
  return enough;
}

interface Outcome {
  name: string;
  slowdown: number;
  leastBytes: number;
  /** What jobgauge, GNU time and the kernel's peak advise. */
  advice: number[];
}

async function tryProgram(folder: string, { name, prepare = ":", command }: Program): Promise<Outcome> {
  execFileSync("sh", ["-c", prepare], { cwd: folder, stdio: "pipe" });
  const quoted = `'${command.replaceAll("'", "'\\''")}'`;
  const { exit, request, memory, wallSeconds } = await runCold(
    folder,
    `/usr/bin/time -f %M -o time.txt sh -c ${quoted}`,
  );
  if (exit?.code !== 0 || request.memoryBytes === null) throw new Error(`${name} failed. Install: ${PACKAGES}`);
  const { memoryBytes } = request;
  const largestBytes = 1024 * Number(readFileSync(join(folder, "time.txt"), "utf8"));

  const times = await alternate(ROUNDS, {
    free: () => secondsAt(folder, command, undefined, 10 * wallSeconds),
    limited: () => secondsAt(folder, command, memoryBytes, 10 * wallSeconds),
  });
  const [free = [], limited = []] = times.map(([, seconds]) => seconds);
  return {
    name,
    slowdown: median(ratiosOf(limited, free)),
    leastBytes: await leastAtFullSpeed(folder, command, memoryBytes, median(free)),
    advice: [memoryBytes, withMargin(largestBytes), withMargin(memory.peakChargedBytes ?? 0)],
  };
}

export function requests(): Promise<void> {
  return inFolder(async (folder) => {
    writeInputs(folder);
    const outcomes: Outcome[] = [];
    for (const program of PROGRAMS) {
      console.error(program.name);
      outcomes.push(await tryProgram(folder, program));
    }
    const mebibytes = (bytes: number): string => (bytes / MiB).toFixed(0);
    const medianRatio = (index: number): string =>
      median(outcomes.map(({ advice, leastBytes }) => (advice[index] ?? Number.NaN) / leastBytes)).toFixed(2);
    printTable("Requests in MiB, and as multiples of the least at full speed", [
      ["slowdown", "least", "jobgauge", "GNU time", "kernel's peak", ""],
      ...outcomes.map(({ name, slowdown, leastBytes, advice }) => [
        slowdown.toFixed(2),
        mebibytes(leastBytes),
        ...advice.map((bytes) => `${mebibytes(bytes)} (${(bytes / leastBytes).toFixed(2)})`),
        name,
      ]),
      ["", "", ...[0, 1, 2].map(medianRatio), "median"],
    ]);
  });
}
