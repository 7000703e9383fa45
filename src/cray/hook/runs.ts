// How an event changes the ledger's runs. `catchUp` is for what happened unseen, at a time that nobody knows, and
// `transition` for what is happening now, while the counters are read.
import { formatNids } from "../capmc/nids.js";
import type { HookEvent, HookJob } from "./event.js";
import { isFinished, type Ledger, type Run, runFinder } from "./ledger.js";

/** What was found out before the ledger was locked. */
export interface Facts {
  event: HookEvent;
  nowMs: number;
  /** The sum of each job's counters at its start, by job id, from the `.energy` files of OpenPBS's own module. */
  inheritedJoules: Map<string, number>;
  /** Says whether this host's MoM (PBS's node daemon) has the job at this moment. */
  isHere: (id: string) => boolean;
}

/** A line for a job's log. */
export type Note = [id: string, text: string];

function place(run: Run, { cpus, vnodes, caps }: HookJob): void {
  if (cpus === null) return;
  run.caps = caps;
  const baselines = new Map(run.nodes.map(({ nid, baselineJoules }) => [nid, baselineJoules]));
  run.nodes = [...cpus].map(([nid, count]) => ({ nid, cpus: count, baselineJoules: baselines.get(nid) ?? null }));
  run.vnodes = vnodes;
  run.nids ||= formatNids(cpus.keys());
}

/** Adds a run to the ledger, unless the job is on no Cray node. */
function open(ledger: Ledger, job: HookJob, { event, nowMs }: Facts): Run | undefined {
  if (!job.cpus?.size) return undefined;
  const run: Run = {
    serial: ++ledger.lastSerial,
    id: job.id,
    runCount: job.runCount,
    host: event.host,
    state: "running",
    startedAtMs: nowMs,
    changedAtMs: nowMs,
    caps: job.caps,
    nids: "",
    vnodes: [],
    nodes: [],
    counterJoules: null,
    gapNids: [],
    shared: false,
    inherited: null,
    rur: null,
    billedJoules: null,
  };
  place(run, job);
  ledger.runs.push(run);
  return run;
}

function move(run: Run, state: Run["state"], nowMs: number): void {
  if (run.state === state) return;
  Object.assign(run, { state, changedAtMs: nowMs });
  // A suspended job's nodes are free for others, and RUR will count their energy as this job's.
  if (state === "suspended") run.shared = true;
}

/** Whether the event shows that the job is past its prologue, and is for us to take on if it is new. */
export function hasBegun({ type }: HookEvent, { stage }: HookJob): boolean {
  return type === "periodic" ? stage === "running" || stage === "suspended" : type !== "prologue";
}

function hasVanished(run: Run, led: Map<string, HookJob>, { event, isHere }: Facts): boolean {
  const job = led.get(run.id);
  if (job) return job.runCount > run.runCount;
  // PBS lists the jobs some time before it starts the hook, and the job may have come since.
  if (event.type === "periodic" && run.host === event.host && !isHere(run.id)) return true;
  return run.state === "running" && run.vnodes.some((name) => event.onVnode.get(name)?.has(run.id) === false);
}

function adopt(ledger: Ledger, job: HookJob, facts: Facts): Note[] {
  const run = open(ledger, job, facts);
  if (!run) return [];
  const startJoules = facts.inheritedJoules.get(job.id);
  if (startJoules !== undefined) run.inherited = { startJoules, counted: false };
  if (facts.event.type === "resume" || (facts.event.type === "periodic" && job.stage === "suspended")) {
    move(run, "suspended", facts.nowMs);
    run.gapNids = run.nodes.map(({ nid }) => nid);
  }
  return [[job.id, run.inherited ? "carrying on from its .energy file" : "its start was missed; counting from now"]];
}

export function catchUp(ledger: Ledger, facts: Facts): Note[] {
  const { event, nowMs } = facts;
  const isOlder = (run: Run): boolean => run.changedAtMs <= event.atMs;
  const led = new Map(event.jobs.map((job) => [job.id, job]));
  const notes: Note[] = [];
  for (const run of ledger.runs) {
    if (isFinished(run) || !isOlder(run) || !hasVanished(run, led, facts)) continue;
    move(run, "lost", nowMs);
    notes.push([run.id, "it left its nodes unseen, so its energy stands at the last reading"]);
  }

  const find = runFinder(ledger);
  for (const job of event.jobs.filter((each) => hasBegun(event, each))) {
    const run = find(job);
    if (!run) notes.push(...adopt(ledger, job, facts));
    else if (event.type === "periodic" && run.state !== "ended" && isOlder(run)) {
      move(run, job.stage === "suspended" ? "suspended" : "running", nowMs);
      place(run, job);
    }
  }
  return notes;
}

export function transition(ledger: Ledger, facts: Facts): void {
  const { type, jobs } = facts.event;
  const [job] = jobs;
  if (type === "periodic" || !job) return;
  const run = runFinder(ledger)(job);
  if (type === "prologue") {
    // A second start of the same run keeps its baseline.
    if (!run || isFinished(run)) open(ledger, job, facts);
  } else if (run && run.state !== "ended") {
    move(run, type === "suspend" ? "suspended" : type === "resume" ? "running" : "ended", facts.nowMs);
  }
}

/** Returns the nids whose counters the event needs, by job id. */
export function nidsToRead(ledger: Ledger, event: HookEvent): Map<string, number[]> {
  const find = runFinder(ledger);
  const wanted = new Map<string, number[]>();
  for (const job of event.jobs) {
    const run = find(job);
    const isOver = run?.state === "ended" && event.type !== "prologue";
    const isIdle = event.type === "periodic" && job.stage !== "running" && run?.state !== "running";
    // A job with `eoe` starts twice: once for power_hook.py, and once for PBS_power.
    const hasBaseline = run?.state === "running" && run.nodes.every(({ baselineJoules }) => baselineJoules !== null);
    const isRepeat = event.type === "prologue" && hasBaseline;
    if (!isOver && !isIdle && !isRepeat)
      wanted.set(job.id, [...(job.cpus?.keys() ?? run?.nodes.map(({ nid }) => nid) ?? [])]);
  }
  return wanted;
}
