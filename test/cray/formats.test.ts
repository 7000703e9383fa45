// Files that an earlier release wrote. The fixtures never change: a new format gets new ones.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseHookEvent } from "../../src/cray/hook/event.js";
import { uncapByHand } from "../../src/cray/manual-caps.js";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";
import { Site } from "../harness/power-site.js";

const fixture = (name: string): string => readFileSync(join(root, `test/fixtures/power/${name}-format-1.json`), "utf8");

function siteWith(...names: string[]): Site {
  const site = new Site(scratchFolder());
  for (const name of names) {
    mkdirSync(join(site.stateDirOf(), name), { recursive: true, mode: 0o700 });
    writeFileSync(join(site.stateDirOf(), name, `${name}.json`), fixture(name), { mode: 0o600 });
  }
  return site;
}

test("a job carries on from a ledger and a record of caps in format 1", async () => {
  // 41.sdb has ended. 42.sdb has used 2000 J so far, and its cap on nid 13 replaced one of 400 W.
  const site = siteWith("ledger", "caps");
  site.cray.aheadMs = Date.parse("2024-03-05T17:00:00Z") - Date.now();
  site.cray.set([12, 13], { joules: 7000, nodeWatts: 300 });
  const job = site.place("42.sdb", [12, 13], { pcapNode: 300 });
  site.work([12, 13], 500);
  await site.finish(job);
  expect(site.billed.get(job.id)).toBe(3000);
  expect(site.cray.caps).toEqual({ 13: "400" });
  expect(site.figuresOf({ ...job, id: "41.sdb" })).toMatchObject([{ joules: 72_000, source: "rur" }]);
});

test("uncap restores from a record in format 1", async () => {
  const site = siteWith("manual-caps");
  site.cray.set([12, 13], { nodeWatts: 300 });
  await uncapByHand({ run: site.cray.run, tries: 1 }, site.stateDirOf(), [12, 13]);
  expect(site.cray.caps).toEqual({ 13: "400" });
});

test("an event from a hook of format 1 is understood", () => {
  expect(parseHookEvent(fixture("event"))).toMatchObject({
    type: "prologue",
    jobs: [
      {
        id: "68.node01",
        stage: "starting",
        cpus: new Map([
          [24, 2],
          [25, 1],
        ]),
        caps: { nodeWatts: 300, accelWatts: 150 },
      },
    ],
  });
});

test.for([
  ['"format": 1', '"format": 2', "FORMAT_TOO_NEW"],
  ['"id": "68.node01"', '"id": "68/../../x"', "INPUT_INVALID"],
  ['"prologue"', '"launch"', "INPUT_INVALID"],
] as const)("with %s changed to %s, it is refused", ([from, to, code]) => {
  expect(() => parseHookEvent(fixture("event").replace(from, to))).toThrow(expect.objectContaining({ code }));
});
