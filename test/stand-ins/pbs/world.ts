// The state of a pretend cluster. It is plain data, so that executables can share it through a file.

export const FLAVOURS = ["torque-2.5", "torque-6.1", "openpbs", "openpbs-release"] as const;
export type Flavour = (typeof FLAVOURS)[number];

export interface FakeJob {
  id: string;
  name: string;
  owner: string;
  state: "Q" | "H" | "B" | "R" | "S" | "E";
  /** On OpenPBS, whether the job was suspended by the scheduler, or is waiting for the scheduler to resume it. */
  preempted: boolean;
  /** On OpenPBS, whether it was memory_hook.py that suspended the job. */
  byHook: boolean;
  queue: string;
  rerunnable: boolean;
  holds: string;
  runs: number;
  seconds: number;
  /** The job's nodes, one for each slot or chunk. They share the memory evenly. */
  nodes: string[];
  memKb: number | null;
  vmemKb: number | null;
  usedKb: number | null;
  usedVmemKb: number | null;
  mailUsers: string | null;
  variables: Record<string, string>;
  /** Text that is printed in place of the attributes of these names, such as "Resource_List.mem". */
  overrides: Record<string, string>;
}

export interface FakeNode {
  name: string;
  totalMb: number;
  down?: boolean;
  maintenanceJobs?: string[];
}

/** The fault applies to each command line that begins with this text. */
export interface Fault {
  line: string;
  status: number;
  stderr: string;
}

export interface World {
  flavour: Flavour;
  down: boolean;
  nodes: FakeNode[];
  jobs: FakeJob[];
  /** The `resources_max` of the server and of each queue, as PBS spells them. */
  serverMax: Record<string, string>;
  queueMax: Record<string, Record<string, string>>;
  faults: Fault[];
  /** How many listings a job is still exiting for, after qrerun. */
  exitDelay: number;
  exiting: Record<string, number>;
  /** Every command line so far. */
  calls: string[];
  /** The jobs that have lost their work, as they were at the time. */
  reruns: FakeJob[];
  /** The executable kills its caller once it has carried out a command line that begins with this text. */
  killAfter: string | null;
}

export const MB = 1024;

/** By default the job is suspended, having used 150 MiB of the 100 that it asked for. */
export function fakeJob(number: number | string, changes: Partial<FakeJob> = {}): FakeJob {
  return {
    id: `${number}.node01`,
    name: "hog.sh",
    owner: "alice",
    state: "S",
    preempted: false,
    byHook: true,
    queue: "batch",
    rerunnable: true,
    holds: "",
    runs: 1,
    seconds: 18,
    nodes: ["node01"],
    memKb: 100 * MB,
    vmemKb: null,
    usedKb: 150 * MB,
    usedVmemKb: 170 * MB,
    mailUsers: null,
    variables: {},
    overrides: {},
    ...changes,
  };
}

export function fakeWorld(flavour: Flavour, jobs: FakeJob[], changes: Partial<World> = {}): World {
  const nodes = [{ name: "node01", totalMb: 4096 }];
  const quiet = { down: false, faults: [], exitDelay: 0, exiting: {}, calls: [], reruns: [], killAfter: null };
  return { flavour, nodes, jobs, serverMax: {}, queueMax: { batch: {} }, ...quiet, ...changes };
}

export function isTorque({ flavour }: World): boolean {
  return flavour.startsWith("torque");
}

export function hasStarted({ state }: FakeJob): boolean {
  return state === "R" || state === "S" || state === "E";
}

export function isOver({ memKb, usedKb }: FakeJob): boolean {
  return memKb !== null && (usedKb ?? 0) > memKb;
}

/** The part of the job's `kb` that is on the node. */
export function partOn(node: FakeNode, job: FakeJob, kb: number | null): number {
  return ((kb ?? 0) * job.nodes.filter((name) => name === node.name).length) / job.nodes.length;
}

/** What the scheduler has reserved. Neither kind counts a suspended job, but Maui keeps resuming one whose request fits. */
export function reservedKb(world: World, node: FakeNode): number {
  const here = world.jobs.filter((job) => job.nodes.includes(node.name));
  let kb = here.reduce((sum, job) => sum + (job.state === "R" ? partOn(node, job, job.memKb) : 0), 0);
  for (const job of isTorque(world) ? here : []) {
    const part = partOn(node, job, job.memKb);
    if (job.state === "S" && isOver(job) && kb + part <= node.totalMb * MB) kb += part;
  }
  return kb;
}

/** What memory_hook.py would have written down. */
export function suspensionsOf({ jobs }: World): { id: string; run: number; used: object }[] {
  return jobs
    .filter(({ state, byHook }) => state === "S" && byHook)
    .map(({ id, runs }) => ({ id, run: runs, used: {} }));
}

/** One cycle of OpenPBS's scheduler, as far as resuming goes. */
export function resumePending(world: World): void {
  for (const job of world.jobs.filter(({ state, preempted }) => state === "S" && preempted)) {
    const fits = (node: FakeNode) => reservedKb(world, node) + partOn(node, job, job.memKb) <= node.totalMb * MB;
    if (world.nodes.every(fits)) Object.assign(job, { state: "R", preempted: false, seconds: job.seconds + 1 });
  }
}
