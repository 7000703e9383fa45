// A stand-in Cray in a folder. Its capmc is an executable, and can also be asked without starting a process.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { JobgaugeError } from "../../src/base/errors.js";
import type { ProgramResult } from "../../src/base/program.js";
import { type Fault, type Machine, type Node, record, replay, respond } from "../stand-ins/cray/machine.js";
import { root } from "./build-workload.js";

let bundle: string | undefined;

function standIn(): string {
  const entryPoints = [join(root, "test/stand-ins/cray/capmc.ts")];
  bundle ??= buildSync({ entryPoints, bundle: true, platform: "node", write: false }).outputFiles[0]?.text ?? "";
  return bundle;
}

export class Cray {
  readonly folder: string;
  readonly #file: string;
  /** How far the clock is ahead of the real one. The executable does not know of it. */
  aheadMs = 0;

  constructor(folder: string, nids: number[]) {
    this.folder = folder;
    this.#file = join(folder, "machine.jsonl");
    this.set(nids, {});
  }

  readonly now = (): number => Date.now() + this.aheadMs;

  /** Gives its path, which is `capmc` in the folder. */
  install(): string {
    const path = join(this.folder, "capmc");
    writeFileSync(`${path}.cjs`, standIn());
    const command = `exec env -i '${process.execPath}' '${path}.cjs' '${this.#file}' "$@"`;
    writeFileSync(path, `#!/bin/sh\n${command}\n`, { mode: 0o755 });
    return path;
  }

  /** A hang is a time-out at once. */
  readonly run = async (args: string[]): Promise<ProgramResult> => {
    const response = respond(this.#file, args, this.now());
    if (response === "hang") throw new JobgaugeError("PROGRAM_TIMED_OUT", `capmc ${args[0]} did not finish`);
    return response;
  };

  set(nids: number[], set: Partial<Node>): void {
    record(this.#file, { nids, set }, this.now());
  }

  /** Each of the nodes uses this much. */
  use(nids: number[], useJoules: number): void {
    record(this.#file, { nids, useJoules }, this.now());
  }

  fail(applet: string, how: Fault["with"], times = 1): void {
    record(this.#file, { fault: { applet, with: how, times } }, this.now());
  }

  get machine(): Machine {
    return replay(this.#file).machine;
  }

  callsOf(applet: string): string[] {
    return this.machine.calls.filter((call) => call.startsWith(`${applet} `));
  }

  /** Only the nodes that have one, as "NODE" or "NODE/ACCEL". */
  get caps(): Record<number, string> {
    const capped = [...this.machine.nodes.values()].filter(({ nodeWatts, accelWatts }) => nodeWatts || accelWatts);
    return Object.fromEntries(
      capped.map(({ nid, nodeWatts, accelWatts }) => [nid, accelWatts ? `${nodeWatts}/${accelWatts}` : `${nodeWatts}`]),
    );
  }
}
