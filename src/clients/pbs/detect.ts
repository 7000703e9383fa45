// `qstat --version` needs no server. OpenPBS prints "pbs_version = 23.06.06", Torque 6 "Version: 6.1.3", and
// Torque 2.5 "version: 2.5.13" on its standard error.
import type { Runner } from "./commands.js";
import { openPbs } from "./openpbs.js";
import type { Server } from "./server.js";
import { torque } from "./torque.js";
import { unexpected } from "./unexpected.js";

export async function detectServer(run: Runner, timeoutMs: number): Promise<Server> {
  const { stdout, stderr } = await run("qstat", ["--version"]);
  const said = `${stdout}\n${stderr}`.trim();
  if (/^pbs_version\s*=/m.test(said)) return openPbs(run, timeoutMs);
  if (/^version:\s*\d/im.test(said)) return torque(run);
  throw unexpected("qstat --version to name Torque's or OpenPBS's version", said);
}
