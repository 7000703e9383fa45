// Which Cray node each vnode is, from `pbsnodes -v NAME...`. Its JSON would leave out a nid of 0.
//
//   crayxc_24
//        resources_available.PBScraynid = 24
import { JobgaugeError } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";
import { runProgram } from "../../base/program.js";
import { MiB } from "../../base/units.js";
import { findPbsCommand } from "../../clients/pbs/conf.js";
import { isNid } from "./nids.js";

const MAX_VNODES = 20_000;
/** A name cannot begin with a dash, so pbsnodes never takes one for an option. */
const NAME = /^\w[\w.@#:[\]^/-]{0,254}$/;

/** Splits a list of names at its commas. Throws BAD_OPTION. */
export function parseVnodeNames(text: string): string[] {
  const names = [...new Set(text.split(",").map((name) => name.trim()))];
  const bad = names.find((name) => !NAME.test(name));
  if (bad === undefined && names.length <= MAX_VNODES) return names;
  const expected = `up to ${MAX_VNODES} names of vnodes, with commas between`;
  throw new JobgaugeError("BAD_OPTION", `expected ${expected}, but got "${abbreviated(bad ?? text, 40)}"`);
}

/** Reads the value of PBScraynid. Gives null if it is not a nid. */
export function nidFrom(value: string | null): number | null {
  return value !== null && /^\d+$/.test(value) && isNid(Number(value)) ? Number(value) : null;
}

/** Gives the nid of each name. Throws unless every vnode has one, so that a slip does not leave a request half done. */
export async function nidsOfVnodes(
  names: string[],
  pbsnodes: string | null,
  timeoutMs: number,
): Promise<Map<string, number>> {
  const program = pbsnodes ?? findPbsCommand("pbsnodes", process.env);
  if (program === null) {
    const message = "pbsnodes is not on PATH, nor in the PBS_EXEC of pbs.conf. Name the program in cray.pbsnodes.";
    throw new JobgaugeError("PROGRAM_NOT_FOUND", message);
  }
  const listing = await runProgram(program, ["-v", ...names], { timeoutMs, maxOutputBytes: 64 * MiB });
  const found = new Map<string, number | null>();
  for (const block of listing.split(/\n(?=\S)/)) {
    const value = /^ +resources_available\.PBScraynid = (.*)$/m.exec(block)?.[1];
    found.set(block.split("\n", 1).join().trim(), nidFrom(value ?? null));
  }
  return new Map(
    names.map((name) => {
      const nid = found.get(name);
      if (typeof nid === "number") return [name, nid];
      const problem = nid === null ? "has no nid in resources_available.PBScraynid" : "is not known to PBS";
      throw new JobgaugeError("TARGET_NOT_FOUND", `the vnode ${name} ${problem}`);
    }),
  );
}
