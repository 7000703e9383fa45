import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { scratchFolder } from "../../harness/fixtures.js";
import { isTorque, type World } from "./world.js";

let bundle: string | undefined;

/** A folder of executables that act on one world, until the end of the test. */
export class StandIns {
  readonly folder = scratchFolder();
  readonly bin = join(this.folder, "bin");
  readonly #file = join(this.folder, "world.json");

  constructor(world: World) {
    const entryPoints = [join(import.meta.dirname, "main.ts")];
    bundle ??= buildSync({ entryPoints, bundle: true, platform: "node", write: false }).outputFiles[0]?.text ?? "";
    const main = join(this.folder, "main.cjs");
    writeFileSync(main, bundle);
    writeFileSync(this.#file, JSON.stringify(world));
    mkdirSync(this.bin);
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
