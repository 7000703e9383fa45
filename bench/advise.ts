// `jobgauge advise` over the summaries of a very large workflow.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { measure } from "../src/api/index.js";
import { launcherPath } from "../src/base/package-files.js";
import { formatCount, MiB } from "../src/base/units.js";
import { summaryJson } from "../src/core/report/summary-json.js";
import { costOf, printCosts } from "./command-cost.js";
import { inFolder } from "./recordings.js";
import { alternate } from "./rounds.js";

const SUMMARIES = 100_000;
const FOLDERS = 10;
const LABELS = 20;
const ROUNDS = 3;

const PARSE_ALL = `
  for (const folder of fs.readdirSync(process.argv[1])) {
    const dir = path.join(process.argv[1], folder);
    for (const file of fs.readdirSync(dir)) JSON.parse(fs.readFileSync(path.join(dir, file), "utf8"));
  }`;

export function manySummaries(): Promise<void> {
  return inFolder(async (folder) => {
    const model = await measure(["sh", "-c", "head -c 50M /dev/zero | sort | wc"], { stdout: "ignore" });
    for (let index = 0; index < SUMMARIES; index++) {
      const inputBytes = MiB + ((index * 104_729) % 2 ** 30);
      const summary = {
        ...model,
        label: `rule_${index % LABELS}`,
        inputBytes,
        wallSeconds: inputBytes / MiB,
        memory: { ...model.memory, peakNeededBytes: 2 * inputBytes },
        request: { ...model.request, memoryBytes: 3 * inputBytes },
      };
      const dir = join(folder, String(Math.floor((index * FOLDERS) / SUMMARIES)));
      mkdirSync(dir, { recursive: true });
      writeFileSync(join(dir, `${index}.json`), [...summaryJson(summary, [])].join(""));
    }
    const results = await alternate(ROUNDS, {
      "parsing every file": () => costOf([process.execPath, "-e", PARSE_ALL, folder]),
      advise: () => costOf([launcherPath, "advise", folder]),
      "advise, on a tenth of them": () => costOf([launcherPath, "advise", join(folder, "0")]),
    });
    printCosts(`${formatCount(SUMMARIES)} summaries`, results);
  });
}
