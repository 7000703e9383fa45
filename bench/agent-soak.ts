// Twenty minutes of jobs that come and go, while the agent is killed, stopped and started again.
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { formatBytes, formatSeconds, MiB } from "../src/base/units.js";
import { scrape } from "../test/harness/scrape.js";
import { recordsOf, runJob, settled } from "./agent-churn.js";
import { type RunningAgent, withAgentOn, withNode, withStateDir } from "./node.js";
import { printTable } from "./rounds.js";

const AT_A_TIME = 16;
const RESTARTS = 40;
const MEAN_LIFE_MS = 15_000;
/** The last agent runs for ten minutes, so that a leak has time to show. */
const LOOKS = 5;
const LOOK_MS = 120_000;
const OPTIONS = ["--linger", "1s"];

interface Span {
  fromMs: number;
  toMs: number;
}

interface SoakJob extends Span {
  id: number;
  mebibytes: number;
}

function longestOverlapMs(job: Span, lives: Span[]): number {
  return Math.max(0, ...lives.map((life) => Math.min(job.toMs, life.toMs) - Math.max(job.fromMs, life.fromMs)));
}

function footprint(when: string, metrics: Map<string, number>): string[] {
  const resident = formatBytes(metrics.get("process_resident_memory_bytes") ?? Number.NaN);
  return [String(metrics.get("process_open_fds")), resident, String(metrics.size), when];
}

function printRecords(agent: RunningAgent, jobs: SoakJob[], lives: Span[]): void {
  const records = recordsOf(agent);
  const peaks = new Map(records.map(({ job, memory }) => [Number(job?.id), memory.peakNeededBytes ?? 0]));
  const lost = jobs.filter(({ id }) => !peaks.has(id));
  const seenMs = lost.map((job) => longestOverlapMs(job, lives)).filter((ms) => ms > 0);
  const isRight = ({ id, mebibytes }: SoakJob): boolean => Math.abs((peaks.get(id) ?? 0) / MiB - mebibytes) <= 2;
  const files = readdirSync(agent.stateDir, { recursive: true, encoding: "utf8" });
  printTable(`${jobs.length} jobs, through ${RESTARTS} restarts of which three in four were kill -9`, [
    [String(peaks.size), "have a record"],
    [String(jobs.filter(isRight).length), "have their needed peak within 2 MiB"],
    [String(records.length - peaks.size), "have two"],
    [String(lost.length - seenMs.length), "have none, and began and ended while no agent ran"],
    [String(seenMs.length), `have none, though one ran for up to ${formatSeconds(Math.max(0, ...seenMs) / 1000)}`],
    [String(files.filter((file) => file.includes("/running/")).length), "are still filed as running"],
  ]);
}

export function soak(): Promise<void> {
  return withNode((node) =>
    withStateDir(async (stateDir) => {
      const jobs: SoakJob[] = [];
      const lives: Span[] = [];
      const churn = new AbortController();
      const runOneAfterAnother = async (): Promise<void> => {
        while (!churn.signal.aborted) {
          const mebibytes = 8 + Math.floor(24 * Math.random());
          const job = { id: jobs.length + 1, mebibytes, fromMs: performance.now(), toMs: Infinity };
          jobs.push(job);
          // A job lasts from 100 ms to 20 s.
          await runJob(node, job.id, mebibytes, 100 * 200 ** Math.random());
          job.toMs = performance.now();
        }
      };
      const lanes = Array.from({ length: AT_A_TIME }, runOneAfterAnother);

      for (let restart = 0; restart < RESTARTS; restart++) {
        await withAgentOn(node, stateDir, OPTIONS, async ({ pid }) => {
          const fromMs = performance.now();
          await sleep(2 * MEAN_LIFE_MS * Math.random());
          lives.push({ fromMs, toMs: performance.now() });
          if (restart % 4 !== 0) process.kill(pid, "SIGKILL");
        });
      }
      await withAgentOn(node, stateDir, OPTIONS, async (agent) => {
        lives.push({ fromMs: performance.now(), toMs: Infinity });
        const rows = [["descriptors", "resident", "series", ""]];
        for (let look = 1; look <= LOOKS; look++) {
          await sleep(LOOK_MS);
          rows.push(footprint(`after ${formatSeconds((look * LOOK_MS) / 1000)}`, await scrape(agent.url)));
        }
        churn.abort();
        await Promise.all(lanes);
        rows.push(footprint("at rest", await settled(agent)));
        printRecords(agent, jobs, lives);
        printTable("The last agent", rows);
      });
    }),
  );
}
