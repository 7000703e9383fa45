// node copy-licences.js METAFILE...
//
// Copies the licence of every package that esbuild put in a bundle to LICENSE.NAME beside that bundle.
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A package's folder is the part of a path that ends with the name after the last node_modules. */
const PACKAGE = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/;

function licenceIn(folder) {
  const name = readdirSync(folder).find((file) => /^(licen[cs]e|copying)/i.test(file));
  if (name === undefined) throw new Error(`${folder} is bundled, and has no licence file to ship with the bundle`);
  return join(folder, name);
}

for (const metafile of process.argv.slice(2)) {
  for (const [bundle, { inputs }] of Object.entries(JSON.parse(readFileSync(metafile, "utf8")).outputs)) {
    const matches = Object.keys(inputs).map((path) => PACKAGE.exec(path));
    for (const [folder, name] of new Map(matches.filter(Boolean))) {
      copyFileSync(licenceIn(folder), join(dirname(bundle), `LICENSE.${name.replace("/", "-")}`));
    }
  }
}
