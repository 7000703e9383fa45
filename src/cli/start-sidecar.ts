// Starts the sidecar's bundle from the bytecode that scripts/remember-node.js has left, which saves a fifth of the
// start-up. V8 ignores bytecode that another version of it has made.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

const filename = join(import.meta.dirname, "sidecar-bundle.cjs");
const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData: readFileSync(`${filename}.cache`) });
script.runInThisContext()(require, import.meta.dirname);
