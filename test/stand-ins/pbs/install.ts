import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { scratchFolder } from "../../harness/fixtures.js";
import { isTorque, suspensionsOf, type World } from "./world.js";

let bundle: string | undefined;

/** A folder of executables that act on one world, until the end of the test. */
export class StandIns {
  readonly folder = scratchFolder();
  readonly bin = join(this.folder, "bin");
  /** This is a state folder for the policy. On OpenPBS it has the hook's record of the suspended jobs. */
  readonly stateDir = join(this.folder, "state");
  /** The stand-in for sendmail adds its arguments and its input to this file. */
  readonly mailFile = join(this.folder, "mail");
  readonly #file = join(this.folder, "world.json");

  constructor(world: World) {
    const entryPoints = [join(import.meta.dirname, "main.ts")];
    bundle ??= buildSync({ entryPoints, bundle: true, platform: "node", write: false }).outputFiles[0]?.text ?? "";
    const main = join(this.folder, "main.cjs");
    writeFileSync(main, bundle);
    writeFileSync(this.#file, JSON.stringify(world));
    mkdirSync(this.bin);
    // With this folder first on PATH, no mail can reach the host's own sendmail.
    writeFileSync(join(this.bin, "sendmail"), `#!/bin/sh\n{ echo "$@"; cat; } >>'${this.mailFile}'\n`, { mode: 0o755 });
    if (!isTorque(world)) {
      mkdirSync(this.stateDir, { mode: 0o700 });
      writeFileSync(join(this.stateDir, "suspended.json"), JSON.stringify({ format: 1, state: suspensionsOf(world) }));
    }
    for (const name of [
      "qstat",
      "qalter",
      "qsig",
      "qrerun",
      "qhold",
      "qrls",
      isTorque(world) ? "diagnose" : "pbsnodes",
    ]) {
      // NODE_EXTRA_CA_CERTS would triple the time that Node takes to start.
      const run = `exec flock '${main}' '${process.execPath}' '${main}' '${this.#file}' "$PPID" ${name} "$@"`;
      writeFileSync(join(this.bin, name), `#!/bin/sh\nunset NODE_EXTRA_CA_CERTS\n${run}\n`, { mode: 0o755 });
    }
  }

  get world(): World {
    return JSON.parse(readFileSync(this.#file, "utf8"));
  }

  /** Call this only while no command is running. */
  change(edit: (world: World) => void): void {
    const { world } = this;
    edit(world);
    writeFileSync(`${this.#file}.edited`, JSON.stringify(world));
    renameSync(`${this.#file}.edited`, this.#file);
  }
}
