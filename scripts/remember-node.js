// Notes which Node.js is building or installing jobgauge, so that a job needs none on its PATH.
// native/tools/launcher/find_node.cpp reads the note, and checks the version. This must run even on an old Node.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";

const dist = new URL("../dist/", import.meta.url);
mkdirSync(dist, { recursive: true });
writeFileSync(new URL("node.txt", dist), `${statSync(process.execPath).size} ${process.execPath}\n`);

// This leaves the bytecode that src/cli/start-sidecar.ts uses. A checkout is installed before it is built.
const bundle = new URL("cli/sidecar-bundle.cjs", dist);
if (existsSync(bundle) && Number.parseInt(process.versions.node, 10) >= 20) {
  // Every function is compiled now. The flag is then put back, since the bytecode is good only for the same flags.
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync(bundle, "utf8"));
  setFlagsFromString("--lazy");
  writeFileSync(new URL(`${bundle}.cache`), script.createCachedData());
}
