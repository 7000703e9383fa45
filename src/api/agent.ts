// `jobgauge/agent`. All of it must keep working in every later release.
import { NodeAgent } from "../agent/agent.js";
import { AGENT_SETTINGS, type AgentSettings } from "../agent/settings.js";
import { FUNCTION } from "../base/settings/check-options.js";
import { type Optional, settingsFromOptions } from "../base/settings/setting.js";

export type AgentOptions = Optional<AgentSettings> & {
  /** This function gets each warning as a line. By default, warnings go nowhere. */
  log?: ((line: string) => void) | undefined;
};

/** A running agent. It keeps the process alive until it is closed. */
export interface Agent {
  /** Where /metrics is served, as HOST:PORT, or null if it is not. */
  readonly address: string | null;
  /** Gives the text that /metrics would serve now. */
  metrics(): Promise<string>;
  /** Saves the running jobs, for the next agent on this state folder to carry on with. */
  close(): Promise<void>;
}

/** Starts `jobgauge agent` in this process, all of whose CPU time then counts against the budget. */
export async function startAgent(options: AgentOptions = {}): Promise<Agent> {
  const settings = settingsFromOptions(options, AGENT_SETTINGS, { log: FUNCTION });
  const agent = await NodeAgent.start(settings, options.log ?? (() => {}));
  return { address: agent.address, metrics: () => agent.metrics(), close: () => agent.close().then(() => {}) };
}
