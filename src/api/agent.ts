// `jobgauge/agent`. All of it must keep working in every later release.
import { NodeAgent } from "../agent/agent.js";
import { type AgentSettings, DEFAULT_SETTINGS, DIALECTS, parseListen, RANGES } from "../agent/settings.js";
import { BOOLEAN, checkOptions, FUNCTION, isText, PATH, type Rule } from "./check-options.js";

export type AgentOptions = { [Name in keyof AgentSettings]?: AgentSettings[Name] | undefined } & {
  /** Gets each warning as a line. By default they go nowhere. */
  log?: ((line: string) => void) | undefined;
};

/** A running agent. It keeps the process alive until it is closed. */
export interface Agent {
  /** Where /metrics is served, as HOST:PORT, or null if it is not. */
  readonly address: string | null;
  /** What /metrics would give now. */
  metrics(): Promise<string>;
  /** Saves the running jobs, for the next agent on this state folder to carry on with. */
  close(): Promise<void>;
}

function within(name: keyof typeof RANGES): Rule {
  const [least, most] = RANGES[name];
  return {
    expected: `a number from ${least} to ${most}`,
    accepts: (value) => typeof value === "number" && value >= least && value <= most,
  };
}

function orNull(expected: string, accepts: Rule["accepts"]): Rule {
  return { expected: `${expected}, or null`, accepts: (value) => value === null || accepts(value) };
}

function listOf(expected: string, accepts: Rule["accepts"]): Rule {
  return { expected: `an array of ${expected}`, accepts: (value) => Array.isArray(value) && value.every(accepts) };
}

const RULES: Record<keyof AgentOptions, Rule> = {
  listen: orNull("HOST:PORT", (value) => isText(value) && parseListen(value) !== null),
  stateDir: PATH,
  cpuBudget: within("cpuBudget"),
  pinCpus: listOf("CPU numbers", (cpu) => typeof cpu === "number" && Number.isInteger(cpu) && cpu >= 0 && cpu < 1e5),
  patterns: listOf("cgroup paths that begin with /", (pattern) => isText(pattern) && pattern.startsWith("/")),
  cgroupRoot: orNull("a path", (value) => PATH.accepts(value)),
  dialect: orNull(DIALECTS.join(" or "), (value) => DIALECTS.some((dialect) => dialect === value)),
  dialectPeaks: BOOLEAN,
  recentWindowMs: within("recentWindowMs"),
  lingerMs: within("lingerMs"),
  rescanMs: within("rescanMs"),
  energy: BOOLEAN,
  nvidiaSmi: orNull("a path", (value) => PATH.accepts(value)),
  maxAgeMs: within("maxAgeMs"),
  maxBytes: within("maxBytes"),
  log: FUNCTION,
};

/** Starts `jobgauge agent` in this process, all of whose CPU time then counts against the budget. */
export async function startAgent(options: AgentOptions = {}): Promise<Agent> {
  checkOptions(options, RULES);
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const agent = await NodeAgent.start({ ...DEFAULT_SETTINGS, ...given }, options.log ?? (() => {}));
  return { address: agent.address, metrics: () => agent.metrics(), close: () => agent.close().then(() => {}) };
}
