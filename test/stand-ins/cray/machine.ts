// A Cray as capmc shows it. It shares no code with the product.
//
// Its state is a file of all that has happened to it, a line each, so that callers need no lock and can be killed.
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";

export interface Node {
  /** The node's energy counter. Setting it lower is a reset. */
  joules: number;
  nodeWatts: number;
  /** This is null if the node has no accelerator. */
  accelWatts: number | null;
  /** The node rounds its cap down to a multiple of this. */
  stepWatts: number;
  state: string;
  /** How many times the node is asked for its state before a switch shows. */
  switchPolls: number;
  /** This is empty if the node cannot sleep. */
  sleepLimits: number[];
  /** The age of the samples of the node's counter. */
  lagMs: number;
  /** The node's counter takes no sample after this time. */
  stuckAtMs: number | null;
  /** How many answers about counters will leave the node out. */
  absences: number;
  /** The applets that fail for this node. */
  failing: string[];
}

export interface Fault {
  applet: string;
  times: number;
  /** What capmc does in place of answering. `hang-after` carries the request out first. */
  with: "hang" | "hang-after" | { status: number; stdout: string; stderr?: string };
}

export type Happening =
  { nids: number[]; set?: Partial<Node>; useJoules?: number } | { fault: Fault } | { call: string[]; id: string };

export type Response = { status: number; stdout: string; stderr: string } | "hang";

interface LiveNode extends Node {
  nid: number;
  samples: { atMs: number; joules: number }[];
  switching: { to: string; polls: number } | null;
  /** Each sleep-state limit that the node has been given. */
  limitsSet: number[];
}

const SUPPLY_WATTS = 450;
const RANGES = { node: { min: 180, max: 580 }, accel: { min: 150, max: 240 } };

const newNode = (nid: number): LiveNode => ({
  nid,
  joules: 48_000_000 + 1000 * nid,
  nodeWatts: 0,
  accelWatts: null,
  stepWatts: 1,
  state: "ready",
  switchPolls: 0,
  sleepLimits: [0, 1, 2, 3],
  lagMs: 0,
  stuckAtMs: null,
  absences: 0,
  failing: [],
  samples: [],
  switching: null,
  limitsSet: [],
});

function expand(list: string): number[] {
  return (list.match(/[^,]+/g) ?? []).flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

function counterOf({ nid, samples, lagMs, stuckAtMs }: LiveNode, nowMs: number): object {
  const sampledAtMs = Math.min(nowMs - lagMs, stuckAtMs ?? Infinity);
  const sample = samples.findLast(({ atMs }) => atMs <= sampledAtMs) ?? samples[0];
  const time = new Date(sampledAtMs - 6 * 3_600_000).toISOString().replace("T", " ").replace("Z", "000-06");
  return { nid, energy_ctr: sample?.joules, time };
}

const controlsOf = ({ nodeWatts, accelWatts }: Node): { name: keyof typeof RANGES; val: number }[] => [
  { name: "node", val: nodeWatts },
  ...(accelWatts === null ? [] : [{ name: "accel" as const, val: accelWatts }]),
];

function stateOf(node: LiveNode): string {
  if (node.switching && node.switching.polls-- <= 0) Object.assign(node, { state: node.switching.to, switching: null });
  return node.state;
}

const sleepEntry = (nid: number, attribute: object): object => ({
  nid,
  data: { PWR_Attrs: [{ PWR_AttrName: "PWR_ATTR_CSTATE_LIMIT", ...attribute, PWR_ReturnCode: 0 }], PWR_ReturnCode: 0 },
});

type Options = Record<string, number | undefined>;
type Applet = (nodes: LiveNode[], options: Options, nowMs: number) => { nids?: object[]; [key: string]: unknown };

const switchTo =
  (to: string): Applet =>
  (nodes) => {
    for (const node of nodes) node.switching = { to, polls: node.switchPolls };
    return {};
  };

const APPLETS: Record<string, Applet> = {
  get_node_energy_counter(nodes, _, nowMs) {
    const present = nodes.filter((node) => node.absences-- <= 0);
    return { nid_count: present.length, nodes: present.map((node) => counterOf(node, nowMs)) };
  },
  get_power_cap: (nodes) => ({ nids: nodes.map((node) => ({ nid: node.nid, controls: controlsOf(node) })) }),
  get_power_cap_capabilities: (nodes) => ({
    groups: [false, true].flatMap((accelerated) => {
      const group = nodes.filter(({ accelWatts }) => (accelWatts !== null) === accelerated);
      const controls = group[0] && controlsOf(group[0]).map(({ name }) => ({ name, ...RANGES[name] }));
      return controls ? [{ supply: SUPPLY_WATTS, nids: group.map(({ nid }) => nid), controls }] : [];
    }),
  }),
  set_power_cap(nodes, options) {
    // Setting one control resets the other.
    for (const node of nodes) {
      node.nodeWatts = Math.min(options.node ?? 0, SUPPLY_WATTS);
      node.nodeWatts -= node.nodeWatts % node.stepWatts;
      if (node.accelWatts !== null) node.accelWatts = options.accel ?? 0;
    }
    return {};
  },
  node_status(nodes) {
    const states: Record<string, number[]> = {};
    for (const node of nodes) (states[stateOf(node)] ??= []).push(node.nid);
    return states;
  },
  node_on: switchTo("ready"),
  node_off: switchTo("off"),
  get_sleep_state_limit_capabilities: (nodes) => ({
    nids: nodes.map(({ nid, sleepLimits }) => sleepEntry(nid, { PWR_AttrValueCapabilities: sleepLimits })),
  }),
  set_sleep_state_limit(nodes, { limit = Number.NaN }) {
    for (const node of nodes) node.limitsSet.push(limit);
    return { nids: nodes.map(({ nid }) => sleepEntry(nid, {})) };
  },
};

function isFailing(node: Node, applet: string, options: Options): boolean {
  if (node.failing.includes(applet)) return true;
  if (applet.includes("sleep")) return node.sleepLimits.length === 0;
  if (applet !== "set_power_cap") return false;
  const fits = (name: keyof typeof RANGES, watts = options[name]): boolean =>
    !watts || (watts >= RANGES[name].min && watts <= RANGES[name].max);
  const lacksControl = options.accel !== undefined && node.accelWatts === null;
  return node.state !== "ready" || lacksControl || !fits("node") || !fits("accel");
}

export class Machine {
  readonly nodes = new Map<number, LiveNode>();
  /** The calls so far, each as its command line. */
  readonly calls: string[] = [];
  readonly #faults: Fault[] = [];

  /** Gives the response to a call. */
  apply(happening: Happening, atMs: number): Response | null {
    if ("call" in happening) return this.#call(happening.call, atMs);
    if ("fault" in happening) this.#faults.push(happening.fault);
    else {
      for (const nid of happening.nids) {
        const node = Object.assign(this.nodes.get(nid) ?? newNode(nid), happening.set);
        node.joules += happening.useJoules ?? 0;
        node.samples.push({ atMs, joules: node.joules });
        this.nodes.set(nid, node);
      }
    }
    return null;
  }

  #call([applet = "", ...words]: string[], atMs: number): Response {
    this.calls.push([applet, ...words].join(" "));
    const fault = this.#faults.find((each) => each.applet === applet && each.times > 0);
    if (!fault) return { status: 0, stdout: `${JSON.stringify(this.#answer(applet, words, atMs))}\n`, stderr: "" };
    fault.times--;
    if (fault.with === "hang-after") this.#answer(applet, words, atMs);
    return typeof fault.with === "string" ? "hang" : { stderr: "", ...fault.with };
  }

  #answer(applet: string, words: string[], atMs: number): object {
    const valueOf = (flag: string): string | undefined => words.find((_, at) => words[at - 1] === `--${flag}`);
    const options: Options = Object.fromEntries(
      ["node", "accel", "limit"].flatMap((flag) => (valueOf(flag) ? [[flag, Number(valueOf(flag))]] : [])),
    );
    const listed = expand(valueOf("nids") ?? "");
    const nids = listed.length > 0 ? listed : [...this.nodes.keys()];
    const act = APPLETS[applet];
    if (!act || new Set(nids).size < nids.length) return { e: 22, err_msg: "Invalid argument" };
    const unknown = nids.filter((nid) => !this.nodes.has(nid));
    if (unknown.length > 0) {
      // An energy query does not say which nid spoilt it.
      if (applet === "get_node_energy_counter") return { e: 22, err_msg: "Invalid argument" };
      return {
        e: 22,
        err_msg: "Invalid argument",
        nids: unknown.map((nid) => ({ nid, e: 22, err_msg: "Undefined NID" })),
      };
    }

    const nodes = nids.toReversed().flatMap((nid) => this.nodes.get(nid) ?? []);
    const failed = new Set(nodes.filter((node) => isFailing(node, applet, options)));
    const reply = act(
      nodes.filter((node) => !failed.has(node)),
      options,
      atMs,
    );
    if (failed.size === 0) return { e: 0, err_msg: applet.includes("sleep") ? "Success" : "", ...reply };
    const verdict = { e: 52, err_msg: "Invalid exchange" };
    return {
      ...verdict,
      ...reply,
      nids: [...[...failed].map(({ nid }) => ({ nid, ...verdict })), ...(reply.nids ?? [])],
    };
  }
}

export function record(file: string, happening: Happening, atMs: number): void {
  appendFileSync(file, `${JSON.stringify([happening, atMs])}\n`);
}

/** Returns the state as it is now, or as it was after the call `id`. */
export function replay(file: string, id?: string): { machine: Machine; response: Response | null } {
  const machine = new Machine();
  for (const line of readFileSync(file, "utf8").split("\n").slice(0, -1)) {
    const [happening, atMs]: [Happening, number] = JSON.parse(line);
    const response = machine.apply(happening, atMs);
    if ("id" in happening && happening.id === id) return { machine, response };
  }
  return { machine, response: null };
}

export function respond(file: string, call: string[], atMs: number): Response {
  const id = randomUUID();
  record(file, { call, id }, atMs);
  const { response } = replay(file, id);
  if (response === null) throw new Error(`the call is not in ${file}`);
  return response;
}
