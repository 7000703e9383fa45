// pbs.conf, which says where OpenPBS keeps things. The environment overrides it, as it does for PBS itself.
//
//   PBS_EXEC=/opt/pbs
//   PBS_HOME=/var/spool/pbs
import { join } from "node:path";
import { JobgaugeError, messageOf } from "../../base/errors.js";
import { linesOf, readText } from "../../base/files/input.js";
import { printable } from "../../base/printable.js";
import { MiB } from "../../base/units.js";
import { findProgram } from "../find-program.js";

export interface PbsFolders {
  home: string;
  /** The folder that holds this host's mom_priv. */
  momHome: string;
}

const SETTING = /^(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s#]*))/;

function parsePbsConf(text: string): Map<string, string> {
  const settings = Array.from(linesOf(text), (line) => SETTING.exec(line.trim()) ?? []);
  return new Map(settings.map(([, name = "", double, single, bare = ""]) => [name, double ?? single ?? bare]));
}

function readPbsConf(environment: NodeJS.ProcessEnv) {
  const file = environment.PBS_CONF_FILE || "/etc/pbs.conf";
  let conf = new Map<string, string>();
  let cause: unknown;
  try {
    conf = parsePbsConf(readText(file, MiB));
  } catch (error) {
    cause = error;
  }
  return { file, cause, valueOf: (name: string): string | null => environment[name] || conf.get(name) || null };
}

/** Throws BAD_CONFIG if neither the file nor the environment gives PBS_HOME. */
export function readPbsFolders(environment: NodeJS.ProcessEnv): PbsFolders {
  const { file, cause, valueOf } = readPbsConf(environment);
  const home = valueOf("PBS_HOME");
  if (home !== null) return { home, momHome: valueOf("PBS_MOM_HOME") ?? home };
  const problem = cause === undefined ? `${file} has no PBS_HOME` : messageOf(cause);
  const message = `${problem}. If PBS's settings are elsewhere, set PBS_CONF_FILE.`;
  throw new JobgaugeError("BAD_CONFIG", printable(message), { cause });
}

/** Returns the full path of one of PBS's commands, from PATH or else from PBS_EXEC. Returns null if neither has it. */
export function findPbsCommand(name: string, environment: NodeJS.ProcessEnv): string | null {
  const exec = readPbsConf(environment).valueOf("PBS_EXEC");
  return findProgram(name, environment, exec === null ? [] : [join(exec, "bin")]);
}
