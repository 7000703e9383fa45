// PBS and Torque keep a job's script beside its list of nodes, on its first host.
//
//   /var/spool/pbs/aux/7.server
//   /var/spool/pbs/mom_priv/jobs/7.server.SC
import { join } from "node:path";
import type { ScriptFacts } from "./scheduler.js";
import { scriptAt, scriptsFrom } from "./script-files.js";
import { sizingIn } from "./script-sizing.js";

export function isSpooledScript(path: string): boolean {
  return /\/mom_priv\/jobs\/[^/]+\.SC$/.test(path);
}

/** Torque spells the element 7[2].server as 7-2.server there. */
export function spooledNamesOf(id: string): string[] {
  return [...new Set([id, id.replace(/\[(\d+)\]/, "-$1")])];
}

export function readScripts(env: NodeJS.ProcessEnv, command: string[] = []): ScriptFacts {
  const { PBS_NODEFILE: nodeFile, PBS_JOBID: id = "" } = env;
  const paths = nodeFile ? spooledNamesOf(id).map((name) => join(nodeFile, "../../mom_priv/jobs", `${name}.SC`)) : [];
  return sizingIn(scriptsFrom(paths.map((path) => scriptAt(path)).join(""), command, env));
}
