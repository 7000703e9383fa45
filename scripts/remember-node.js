// Notes which Node.js is building or installing jobgauge, so that a job needs none on its PATH.
// native/tools/launcher/find_node.cpp reads the note, and checks the version. This must run even on an old Node.
import { mkdirSync, statSync, writeFileSync } from "node:fs";

const dist = new URL("../dist/", import.meta.url);
mkdirSync(dist, { recursive: true });
writeFileSync(new URL("node.txt", dist), `${statSync(process.execPath).size} ${process.execPath}\n`);
