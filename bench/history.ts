// `jobgauge jobs` over the history of a large cluster.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HostFolder } from "../src/agent/history/host-folder.js";
import { indexPath } from "../src/agent/history/layout.js";
import { encodeRow, placeOfRow, rowOf } from "../src/agent/history/rows.js";
import { launcherPath } from "../src/base/package-files.js";
import { DAY_MS } from "../src/base/units.js";
import { madeUpSummary } from "../test/harness/history.js";
import { costOf, printCosts } from "./command-cost.js";
import { inFolder } from "./recordings.js";
import { alternate } from "./rounds.js";

const JOBS = 500_000;
const HOSTS = 200;
const USERS = 300;
const DAYS = 89;
const ROUNDS = 3;
const WANTED_ID = 1_234_560;

/** Parsing every row, and keeping none, is the least that a ranking could do. */
const PARSE_ALL = `
  for (const host of fs.readdirSync(process.argv[1])) {
    const dir = path.join(process.argv[1], host, "index");
    for (const file of fs.readdirSync(dir)) {
      for (const row of fs.readFileSync(path.join(dir, file), "latin1").split("\\n")) if (row) JSON.parse(row);
    }
  }`;

/** One job in twenty has four nodes. Only the wanted job has a summary, because a listing opens no other. */
function makeHistory(stateDir: string): void {
  const summary = madeUpSummary({ id: String(WANTED_ID), state: "completed", timeLimitSeconds: 7200 });
  const model = rowOf("", summary, 9000);
  const indexes = new Map<string, string[]>();
  for (let host = 0; host < HOSTS; host++) new HostFolder(stateDir, `node${host}`).release();
  for (let job = 0; job < JOBS; job++) {
    const [id, user] = [String(1_000_000 + job), (job * 7919) % USERS];
    const startMs = model.startMs - Math.round(DAYS * DAY_MS * (1 - job / JOBS));
    const owner = { uid: 1000 + user, user: `user${user}`, account: `lab${user % 40}`, name: `sample-${job % 5000}` };
    const row = { ...model, ...owner, id, startMs, peakNeededBytes: (job * 104_729) % 2 ** 30 };
    for (let node = 0; node < (job % 20 === 0 ? 4 : 1); node++) {
      const hostDir = join(stateDir, `node${(job + node) % HOSTS}`);
      const place = placeOfRow(row);
      const index = indexPath(hostDir, place);
      if (!indexes.get(index)?.push(encodeRow(row))) indexes.set(index, [encodeRow(row)]);
      if (id !== summary.job?.id) continue;
      mkdirSync(join(hostDir, dirname(place)));
      const startedAt = new Date(startMs).toISOString();
      writeFileSync(join(hostDir, `${place}.json`), JSON.stringify({ ...summary, startedAt }));
    }
  }
  for (const [path, rows] of indexes) appendFileSync(path, rows.join(""));
}

export function history(): Promise<void> {
  return inFolder(async (stateDir) => {
    makeHistory(stateDir);
    const queries = ["--by-user --since 90d", String(WANTED_ID), "--user user7 --since 90d"].map(
      (words) =>
        [`jobs ${words}`, () => costOf([launcherPath, "jobs", "--state-dir", stateDir, ...words.split(" ")])] as const,
    );
    const results = await alternate(ROUNDS, {
      "parsing every row": () => costOf([process.execPath, "-e", PARSE_ALL, stateDir]),
      ...Object.fromEntries(queries),
    });
    printCosts(`${JOBS} jobs on ${HOSTS} hosts`, results);
  });
}
