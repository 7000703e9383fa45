// Notes which Node.js is building or installing jobgauge, so that a job needs none on its PATH.
// native/tools/launcher/find_node.cpp reads the note.
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const dist = join(import.meta.dirname, "..", "dist");
mkdirSync(dist, { recursive: true });
writeFileSync(join(dist, "node.txt"), `${statSync(process.execPath).size} ${process.execPath}\n`);
