// OpenPBS as the power hook sees it, on a stand-in Cray. Vnode `n12` is nid 12.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { JobgaugeError } from "../../src/base/errors.js";
import type { Answer } from "../../src/cray/hook/context.js";
import { type HookEvent, parseHookEvent } from "../../src/cray/hook/event.js";
import { handleEvent } from "../../src/cray/hook/hook.js";
import { LEDGER } from "../../src/cray/hook/ledger.js";
import { type Figure, figuresIn } from "../../src/cray/hook/run-energy.js";
import { DEFAULT_POWER } from "../../src/cray/hook/settings.js";
import { storeIn } from "../../src/cray/store.js";
import { Cray } from "./cray.js";

export interface Job {
  id: string;
  nids: number[];
  /** On each node. */
  cpus: number;
  host: string;
  runCount: number;
  substate: number;
  pcapNode: number | null;
  pcapAccelerator: number | null;
}

export const SUBSTATE = { starting: 41, running: 42, suspended: 43, exiting: 50 };
const HOST = "login1";

export class Site {
  readonly cray: Cray;
  readonly folder: string;
  readonly jobs = new Map<string, Job>();
  /** By job: what PBS has in resources_used.energy, in joules. */
  readonly billed = new Map<string, number>();
  readonly settings = { ...DEFAULT_POWER, rurWaitMs: 0 };
  readonly #log: Extract<Answer, { log: string }>[] = [];
  dryRun = false;
  /** The nids whose vnodes have `power_provisioning` off. */
  barredNids: number[] = [];
  /** How long each call to capmc takes on the site's clock, and how long an event may take. */
  callMs = 0;
  eventMs = 600_000;

  constructor(folder: string, nids = [12, 13, 14]) {
    this.folder = folder;
    this.cray = new Cray(folder, nids);
  }

  homeOf(host = HOST): string {
    const home = join(this.folder, host);
    for (const part of ["spool", "mom_priv/jobs"]) mkdirSync(join(home, part), { recursive: true });
    return home;
  }

  stateDirOf(host = HOST): string {
    return this.settings.stateDir ?? join(this.homeOf(host), "mom_priv/jobgauge-power");
  }

  spoolFile(name: string, content?: string): string {
    const path = join(this.homeOf(), "spool", name);
    if (content !== undefined) writeFileSync(path, content, { flag: "a", mode: 0o644 });
    return path;
  }

  #jobFile({ host, id }: Job): string {
    return join(this.homeOf(host), "mom_priv/jobs", `${id}.JB`);
  }

  /** Puts a running job on its nodes, and tells the hook nothing. */
  place(id: string, nids: number[], more: Partial<Job> = {}): Job {
    const plain = {
      cpus: 1,
      host: HOST,
      runCount: 1,
      substate: SUBSTATE.running,
      pcapNode: null,
      pcapAccelerator: null,
    };
    const job = { id, nids, ...plain, ...more };
    this.jobs.set(id, job);
    writeFileSync(this.#jobFile(job), "");
    return job;
  }

  /** Takes a job away, and tells the hook nothing. */
  remove(job: Job): void {
    this.jobs.delete(job.id);
    rmSync(this.#jobFile(job), { force: true });
  }

  /** What power_hook.py would send. A periodic event is for a host, and the others are for a job. */
  message(event: HookEvent["type"], subject: Job | string = HOST): string {
    const all = [...this.jobs.values()];
    const jobs = typeof subject === "string" ? all.filter(({ host }) => host === subject) : [subject];
    const slots = new Map(jobs.flatMap(({ nids }) => nids).map((nid): [number, string[]] => [nid, []]));
    for (const { id, nids, cpus } of all.filter(({ substate }) => substate !== SUBSTATE.suspended)) {
      for (const nid of nids) slots.get(nid)?.push(...Array.from({ length: cpus }, (_, cpu) => `${id}/${cpu}`));
    }
    const atMs = this.cray.now();
    return JSON.stringify({
      format: 1,
      event,
      host: typeof subject === "string" ? subject : subject.host,
      atMs,
      deadlineMs: atMs + this.eventMs,
      jobs: jobs.map(({ id, runCount, substate, pcapNode, pcapAccelerator, nids, cpus }) => ({
        id,
        runCount,
        substate,
        pcapNode,
        pcapAccelerator,
        execVnode: nids.map((nid) => `(n${nid}:ncpus=${cpus})`).join("+"),
      })),
      vnodes: Object.fromEntries(
        [...slots].map(([nid, ids]) => [
          `n${nid}`,
          { nid: `${nid}`, jobs: ids.join(", ") || null, powerProvisioning: !this.barredNids.includes(nid) },
        ]),
      ),
      starting: all.filter((job) => job.substate === SUBSTATE.starting && !jobs.includes(job)).map(({ id }) => id),
    });
  }

  /** Answers a message in this process. */
  async deliver(message: string): Promise<void> {
    const event = parseHookEvent(message);
    const home = this.homeOf(event.host);
    await handleEvent(event, {
      folders: { home, momHome: home },
      settings: this.settings,
      runCapmc: async (args, timeoutMs) => {
        this.cray.aheadMs += Math.min(this.callMs, timeoutMs);
        if (this.callMs > timeoutMs) throw new JobgaugeError("PROGRAM_TIMED_OUT", `capmc ${args[0]} did not finish`);
        return this.cray.run(args);
      },
      tries: 1,
      dryRun: this.dryRun,
      now: this.cray.now,
      answer: (answer) => {
        if ("log" in answer) this.#log.push(answer);
        else if (event.type !== "end") this.billed.set(answer.job, Math.round(answer.energyKwh * 3_600_000));
      },
    });
  }

  fire(event: HookEvent["type"], subject?: Job | string): Promise<void> {
    return this.deliver(this.message(event, subject));
  }

  async start(id: string, nids: number[], more: Partial<Job> = {}): Promise<Job> {
    const job = this.place(id, nids, { ...more, substate: SUBSTATE.starting });
    await this.fire("prologue", job);
    job.substate = SUBSTATE.running;
    return job;
  }

  async finish(job: Job): Promise<void> {
    job.substate = SUBSTATE.exiting;
    await this.fire("epilogue", job);
    await this.fire("end", job);
    this.remove(job);
  }

  /** A minute goes by, in which each of the nodes uses this much. */
  work(nids: number[], joules: number): void {
    this.cray.aheadMs += 60_000;
    this.cray.use(nids, joules);
  }

  logOf({ id }: Job): string {
    return this.#log.flatMap(({ job, log }) => (job === id ? [log] : [])).join("\n");
  }

  /** What the ledger has for each run of the job. */
  figuresOf({ id, host }: Job): Figure[] {
    const ledger = storeIn(this.stateDirOf(host), LEDGER).peek();
    return ledger.runs.filter((run) => run.id === id).map(figuresIn(ledger));
  }
}
