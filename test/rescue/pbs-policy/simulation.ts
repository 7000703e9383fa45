// The policy in this process, against a pretend cluster, with a clock, a journal and a mailbox that the test holds.

import { defaultsOf } from "../../../src/base/settings/setting.js";
import type { Runner } from "../../../src/clients/pbs/commands.js";
import { detectServer } from "../../../src/clients/pbs/detect.js";
import type { Delivery, Notice } from "../../../src/rescue/mail.js";
import type { Outcome } from "../../../src/rescue/pbs-policy/outcome.js";
import { MemoryPolicy } from "../../../src/rescue/pbs-policy/policy.js";
import { PolicyState } from "../../../src/rescue/pbs-policy/policy-state.js";
import type { State } from "../../../src/rescue/pbs-policy/records.js";
import { POLICY_SETTINGS, type PolicySettings } from "../../../src/rescue/pbs-policy/settings.js";
import type { Suspensions } from "../../../src/rescue/pbs-policy/suspensions.js";
import { answer } from "../../stand-ins/pbs/commands.js";
import { type FakeJob, suspensionsOf, type World } from "../../stand-ins/pbs/world.js";

export const HOUR = 3_600_000;

/** A job that uses 150 MiB is raised to this, with the default increment. */
export const RAISED_KB = 150 * 1024 + 300_000;

export class Simulation {
  readonly world: World;
  readonly settings: PolicySettings;
  readonly mails: Notice[] = [];
  readonly warnings: string[] = [];
  nowMs = 1_800_000_000_000;
  state: State | null = null;
  /** The hook's record. With null, it follows the jobs' `byHook`. */
  suspensions: Suspensions | null = null;
  delivery: Delivery = "sent";
  timeoutMs = 60_000;
  /** This is called before each command, so that a test can change the cluster in the middle of a pass. */
  beforeCommand: (line: string) => void = () => {};

  constructor(world: World, settings: Partial<PolicySettings> = {}) {
    this.world = world;
    this.settings = { ...defaultsOf(POLICY_SETTINGS), ...settings };
  }

  /** Makes one pass as a new process would. After `effects` commands, writes and mails, it is killed and gives []. */
  pass(effects = Number.POSITIVE_INFINITY): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    return new Promise((resolve, reject) => {
      const isAlive = (): boolean => {
        if (effects-- <= 0) resolve([]);
        return effects >= 0;
      };
      const never = new Promise<never>(() => {});
      const run: Runner = async (command, args) => {
        if (!isAlive()) return never;
        this.beforeCommand([command, ...args].join(" "));
        return answer(this.world, command, args);
      };
      const write = (state: State): void => {
        if (isAlive()) this.state = structuredClone(state);
      };
      const policy = new MemoryPolicy(this.settings, {
        connect: () => detectServer(run, this.timeoutMs),
        openState: () => new PolicyState({ read: () => structuredClone(this.state), write }, () => this.nowMs),
        readSuspensions: () => this.suspensions ?? suspensionsOf(this.world),
        notify: async (notice) => {
          if (!isAlive()) return never;
          if (this.delivery === "sent") this.mails.push(notice);
          return this.delivery;
        },
        report: (outcome) => outcomes.push(outcome),
        warn: (line) => this.warnings.push(line),
        release: () => {},
      });
      policy.pass().then(() => resolve(outcomes), reject);
    });
  }

  /** The action for each job, by its number. */
  async actions(): Promise<Record<string, string>> {
    return Object.fromEntries((await this.pass()).map(({ job, action }) => [job.replace(".node01", ""), action]));
  }

  job(number: number | string): FakeJob {
    const job = this.world.jobs.find(({ id }) => id === `${number}.node01`);
    if (!job) throw new Error(`there is no job ${number}`);
    return job;
  }

  /** The commands so far that change something. */
  get changes(): string[] {
    return this.world.calls.filter((line) => !/^(qstat|pbsnodes|diagnose)/.test(line));
  }

  get subjects(): string[] {
    return this.mails.map(({ subject }) => subject.replace(".node01", ""));
  }
}
