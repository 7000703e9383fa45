// Runs the sidecar's bundle from bytecode that the build compiled, which saves a quarter of our start-up.
// Under another version of Node than the one that built it, V8 rejects that and compiles the source.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

const filename = join(import.meta.dirname, "sidecar-bundle.cjs");
const cacheFile = join(import.meta.dirname, "sidecar-bundle.cache");
const source = `(function (require, __dirname) {${readFileSync(filename, "utf8")}\n})`;

/** For the build. Ordinarily V8 compiles a function only when it is first called. */
export function compileAhead(setV8Flag: (flag: string) => void): void {
  setV8Flag("--no-lazy");
  const script = new Script(source, { filename });
  setV8Flag("--lazy");
  writeFileSync(cacheFile, script.createCachedData());
}

if (require.main === module) {
  new Script(source, { filename, cachedData: readFileSync(cacheFile) }).runInThisContext()(
    require,
    import.meta.dirname,
  );
}
