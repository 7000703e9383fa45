// `jobgauge/agent`. All of it must keep working in every later release.
import { NodeAgent } from "../agent/agent.js";
import { type AgentSettings, DEFAULT_SETTINGS, DIALECTS, parseListen, RANGES } from "../agent/settings.js";
import {
  BOOLEAN,
  FUNCTION,
  isText,
  type Optional,
  oneOf,
  orNull,
  PATH,
  type Rule,
  settled,
  textThat,
} from "../base/settings/check-options.js";

export type AgentOptions = Optional<AgentSettings> & {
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

function listOf(expected: string, accepts: Rule["accepts"]): Rule {
  return { expected: `an array of ${expected}`, accepts: (value) => Array.isArray(value) && value.every(accepts) };
}

const RULES: Record<keyof AgentOptions, Rule> = {
  listen: orNull(textThat("HOST:PORT", (text) => parseListen(text) !== null)),
  stateDir: PATH,
  cpuBudget: within("cpuBudget"),
  pinCpus: listOf("CPU numbers", (cpu) => typeof cpu === "number" && Number.isInteger(cpu) && cpu >= 0 && cpu < 1e5),
  patterns: listOf("cgroup paths that begin with /", (pattern) => isText(pattern) && pattern.startsWith("/")),
  cgroupRoot: orNull(PATH),
  dialect: orNull(oneOf(DIALECTS)),
  dialectPeaks: BOOLEAN,
  recentWindowMs: within("recentWindowMs"),
  lingerMs: within("lingerMs"),
  rescanMs: within("rescanMs"),
  energy: BOOLEAN,
  nvidiaSmi: orNull(PATH),
  maxAgeMs: within("maxAgeMs"),
  maxBytes: within("maxBytes"),
  log: FUNCTION,
};

/** Starts `jobgauge agent` in this process, all of whose CPU time then counts against the budget. */
export async function startAgent(options: AgentOptions = {}): Promise<Agent> {
  const agent = await NodeAgent.start(settled(options, RULES, DEFAULT_SETTINGS), options.log ?? (() => {}));
  return { address: agent.address, metrics: () => agent.metrics(), close: () => agent.close().then(() => {}) };
}
