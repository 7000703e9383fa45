// `jobgauge cray` and `jobgauge pbs hook`, with the stand-in capmc on PATH.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { scratchFolder } from "../harness/fixtures.js";
import { Site } from "../harness/power-site.js";
import { execute, type Finished, jobgauge, Running } from "../harness/process.js";

function newSite(): Site {
  const site = new Site(scratchFolder());
  site.cray.install();
  return site;
}

/** `line` is split at spaces, so it cannot have quoted words. */
function command(site: Site, line: string, input = ""): Promise<Finished> {
  const PATH = `${site.folder}:${process.env.PATH}`;
  const env = { PATH, XDG_STATE_HOME: site.folder, PBS_HOME: site.homeOf() };
  const running = new Running([jobgauge, ...line.split(" ")], { env });
  running.type(input);
  return running.finish();
}

const linesIn = ({ stdout }: Finished): unknown[] => (stdout.match(/.+/g) ?? []).map((line) => JSON.parse(line));

test("every --help has an example", async () => {
  const names = ["energy", "status", "cap", "uncap", "on", "off", "ramp-down", "ramp-up", "rur", "ledger"];
  const site = newSite();
  const checks = [["cray"], ["pbs", "hook"], ...names.map((name) => ["cray", name])].map(async (words) => {
    const { stdout } = await command(site, `${words.join(" ")} --help`);
    expect(stdout).toMatch(new RegExp(`^Usage:.*Example.*jobgauge ${words.join(" ")}`, "s"));
  });
  await Promise.all(checks);
});

test("energy gives the sum, the nodes and what is missing", async () => {
  const site = newSite();
  site.cray.set([12, 13], { joules: 1000 });
  site.cray.set([14], { absences: 9 });
  const finished = await command(site, "cray energy --nids 12-14 --json");
  expect(linesIn(finished)).toMatchObject([
    { joules: 2000, nodes: [{ nid: 12, joules: 1000 }, { nid: 13 }], missing: [14] },
  ]);
  expect(finished).toMatchObject({ code: 1, stderr: "jobgauge: nid 14: capmc gave no answer for it\n" });
});

test("uncap puts back what there was before the first cap", async () => {
  const site = newSite();
  site.cray.set([13], { nodeWatts: 400 });
  expect((await command(site, "cray cap --nids 12-13 --node 300")).stdout).toMatch(/node 300 W \(was node 400 W\) +13/);
  await command(site, "cray cap --nids 13 --node 250W");
  expect(site.cray.caps).toEqual({ 12: "300", 13: "250" });
  expect((await command(site, "cray uncap --nids 12-13")).code).toBe(0);
  expect(site.cray.caps).toEqual({ 13: "400" });
});

test("a dry run prints the requests, and makes none of them", async () => {
  const site = newSite();
  const changes = {
    "cap --node 300": "set_power_cap --nids 12 --node 300",
    off: "node_off --nids 12",
    "ramp-up": "set_sleep_state_limit --nids 12 --limit 3",
  };
  for (const [line, request] of Object.entries(changes)) {
    expect((await command(site, `cray ${line} --nids 12 --dry-run`)).stdout).toContain(`would run: capmc ${request}\n`);
  }
  expect(site.cray.machine.calls.filter((call) => !call.startsWith("get_"))).toEqual([]);
});

test("nodes can be named by vnode, and one without a nid stops the whole request", async () => {
  const site = newSite();
  const listing = "n12\n     resources_available.PBScraynid = 12\n\nlogin\n     state = free\n";
  writeFileSync(join(site.folder, "pbsnodes"), `#!/bin/sh\necho '${listing}'\n`, { mode: 0o755 });
  expect(await command(site, "cray off --vnodes n12,login")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the vnode login has no nid"),
  });
  expect(site.cray.machine.calls).toEqual([]);
  expect(linesIn(await command(site, "cray off --vnodes n12 --wait --json"))).toEqual([
    { nid: 12, state: "off", vnodes: ["n12"] },
  ]);
});

test.for([
  ["cray off", 2, /--nids or --vnodes/],
  ["cray off --nids=", 2, /every node/],
  ["cray off --vnodes=-a", 2, /names of vnodes/],
  ["cray cap --nids 12 --node lots", 2, /watts/],
  ["cray ramp-up --nids 12 --pause 5s-1s", 2, /a range such as/],
  ["cray status --nids 12 --capmc /no/such", 1, /cannot run \/no\/such/],
  ["cray rur /no/such", 1, /cannot read \/no\/such/],
  ["pbs hook", 1, /expected an event from power_hook.py/],
] as const)("jobgauge %s exits %i", async ([line, code, message]) => {
  const site = newSite();
  expect(await command(site, line)).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
  expect(site.cray.machine.calls).toEqual([]);
});

test("rur gives the total, the records and the problems", async () => {
  const site = newSite();
  const { stdout } = await execute([jobgauge, "cray", "rur", join(root, "test/fixtures/cray/rur/file-list.txt")]);
  expect(stdout).toMatch(/5002 +144000 +42.sdb.*\nenergy: 216000 J \(0.0600 kWh\), from 4 records/);
  const many = Array.from({ length: 5000 }, (_, apid) => `energy : ${apid} : ['energy_used', 2]\n`).join("");
  expect(linesIn(await command(site, "cray rur - --json", `${many}oops`))).toMatchObject([
    { joules: 10_000, records: expect.objectContaining({ length: 5000 }), problems: [{ line: 5001 }] },
  ]);
  expect(linesIn(await command(site, "cray rur - --json"))).toMatchObject([
    { joules: null, records: [], problems: [] },
  ]);
});

test("ledger lists what the hook has charged", async () => {
  const site = newSite();
  await site.start("4.sdb", [14]);
  const job = await site.start("42.sdb", [12]);
  site.work([12], 1_800_000);
  await site.finish(job);
  expect((await command(site, "cray ledger 42")).stdout).toMatch(
    /^.*\n *42.sdb +1 +ended +0.5000 +0.5000 +counters +12\n$/,
  );
});
