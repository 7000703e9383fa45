// Tests the capmc client on the replies that capmc's manuals describe, and on the stand-in.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createCapmc, formatNids, parseNids } from "../../src/api/cray.js";
import type { Capmc } from "../../src/cray/capmc/capmc.js";
import { changeCaps, objectionTo, planCaps, readCaps, writeCaps } from "../../src/cray/capmc/caps.js";
import { readCounters, totalOf } from "../../src/cray/capmc/counters.js";
import { readStates, switchNodes } from "../../src/cray/capmc/node-power.js";
import { ramp } from "../../src/cray/capmc/ramp.js";
import { capByHand, uncapByHand } from "../../src/cray/manual-caps.js";
import { root } from "../harness/build-workload.js";
import { Cray } from "../harness/cray.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";

const SEED = 20_240_305;
const COUNTER = "get_node_energy_counter";
const NO_PAUSE = { pauseMs: [0, 0] satisfies [number, number], parallel: 2 };

/** Gives these samples in turn, and then the last again. */
function replying(...names: string[]): Capmc {
  const replies = names.map((name) => readFileSync(join(root, `test/fixtures/cray/capmc/${name}.json`), "utf8"));
  let calls = 0;
  return { tries: 1, run: async () => ({ status: 0, stdout: replies[calls++] ?? replies.at(-1) ?? "", stderr: "" }) };
}

function standIn(nids = [12, 13, 14]): { cray: Cray; capmc: Capmc } {
  const cray = new Cray(scratchFolder(), nids);
  return { cray, capmc: { run: cray.run, tries: 2 } };
}

test.for([
  ["3-5,9,12-14", [3, 4, 5, 9, 12, 13, 14]],
  [" 9 , 3 - 4,4", [3, 4, 9]],
  ["nid00012,0", [0, 12]],
] as const)("%s is a list of nids", ([text, nids]) => {
  expect(parseNids(text)).toEqual(nids);
});

test.for(["", " ", "1,,2", "5-3", "-1", "1.5", "1e3", "0-99999999", "100000000"])("%j is not", (text) => {
  expect(() => parseNids(text)).toThrow(expect.objectContaining({ code: "BAD_OPTION" }));
});

test("a list is printed as ranges, and reads back the same", () => {
  expect(formatNids([14, 3, 4, 5, 9, 12, 13, 3])).toBe("3-5,9,12-14");
  const property = fc.property(fc.uniqueArray(fc.nat(60), { minLength: 1, maxLength: 40 }), (nids) => {
    expect(parseNids(formatNids(nids))).toEqual(nids.toSorted((a, b) => a - b));
  });
  fc.assert(property, { seed: SEED });
});

test("counters are read in any order, with their times", async () => {
  expect(totalOf(await readCounters(replying("energy-counter-start"), [12, 13, 14]))).toMatchObject({
    joules: 161_350_000,
    nodes: [{ nid: 12, joules: 48_100_000, time: "2024-03-05T16:00:00.108Z" }, { nid: 13 }, { nid: 14 }],
    missing: [],
  });
  expect((await readCounters(replying("ex-energy-counter"), [1012])).nodes).toEqual([
    { nid: 1012, joules: 48_100_000, time: "2024-03-05T16:00:00.000Z" },
  ]);
});

test.for([
  ["energy-counter-end", 161_566_000, []],
  ["energy-counter-short", 109_497_000, [13]],
] as const)("a short answer followed by %s", async ([second, joules, missing]) => {
  const counters = await readCounters(replying("energy-counter-short", second), [12, 13, 14]);
  expect(totalOf(counters)).toMatchObject({ joules, missing });
});

test.for([null, -1, "12", 1e300])("a counter of %j spoils only its own node", async (value) => {
  const { cray, capmc } = standIn();
  const nodes = [12, 13].map((nid) => ({ nid, energy_ctr: nid === 12 ? 7 : value }));
  cray.fail(COUNTER, { status: 0, stdout: JSON.stringify({ e: 0, nid_count: null, nodes }) }, 2);
  expect(totalOf(await readCounters(capmc, [12, 13]))).toMatchObject({ joules: 7, missing: [13] });
});

test("caps and states are read, and the errors of single nids reach the caller", async () => {
  const invalid = (nid: number): object => ({ nid, code: 52, message: "Invalid exchange" });
  expect((await readCaps(replying("get-power-cap"), [12, 14])).nodes).toEqual([
    { nid: 12, nodeWatts: 300, accelWatts: null },
    { nid: 14, nodeWatts: 0, accelWatts: 0 },
  ]);
  expect(await readCaps(replying("get-power-cap-partial"), [12, 14])).toEqual({
    nodes: [{ nid: 14, nodeWatts: 400, accelWatts: 200 }],
    errors: [invalid(12)],
  });
  const caps = (nids: number[]) => nids.map((nid) => ({ nid, nodeWatts: 300, accelWatts: null }));
  expect(await writeCaps(replying("set-power-cap-partial"), caps([12, 13]))).toEqual([invalid(13)]);
  expect(await writeCaps(replying("ex-set-power-cap-not-ready"), caps([1012]))).toMatchObject([{ code: 22 }]);
  const { nodes } = await readStates(replying("node-status"), [12, 14, 15, 16, 17]);
  expect(nodes.map(({ state }) => state)).toEqual(["ready", "off", "on", "standby", "halt"]);
  expect(await switchNodes(replying("ex-node-on-partial"), [1012, 1013], "on", null)).toMatchObject({
    nodes: [{ nid: 1013, state: "queued" }],
    errors: [{ nid: 1012, code: 404 }],
  });
  expect(await ramp(replying("sleep-capabilities", "set-sleep-limit"), [12], "down", NO_PAUSE)).toEqual({
    nodes: [{ nid: 12, limits: [1, 2, 3, 4] }],
    errors: [],
  });
  expect((await ramp(replying("sleep-capabilities-unsupported"), [13], "up", NO_PAUSE)).errors).toEqual([invalid(13)]);
});

test("an unknown nid does not spoil the request for the others", async () => {
  expect(await readStates(replying("ex-nids-not-found", "node-status-none-ready"), [12, 9999])).toMatchObject({
    nodes: [{ nid: 12, state: "off" }],
    errors: [{ nid: 9999, code: 400 }],
  });
  expect(await readCaps(replying("ex-get-power-cap-invalid", "get-power-cap"), [12, 9999])).toMatchObject({
    nodes: [{ nid: 12, nodeWatts: 300 }],
    errors: [{ nid: 9999, message: "Undefined NID" }],
  });
});

test("an unknown nid that capmc does not name is found among a thousand, in five rounds of four calls", async () => {
  const nids = Array.from({ length: 1000 }, (_, nid) => nid);
  const { cray, capmc } = standIn(nids.filter((nid) => nid !== 617));
  const { nodes, errors } = await readCounters(capmc, nids);
  expect([nodes.length, errors]).toMatchObject([999, [{ nid: 617 }]]);
  expect(cray.machine.calls.length).toBeLessThanOrEqual(1 + 5 * 4);
});

test("a query that is refused for every nid fails after a bounded search, and a change is not searched", async () => {
  const nids = Array.from({ length: 1000 }, (_, nid) => nid);
  const { cray, capmc } = standIn(nids);
  for (const applet of [COUNTER, "node_off"]) cray.fail(applet, { status: 0, stdout: '{"e": 22}' }, 9999);
  await expect(readCounters(capmc, nids)).rejects.toMatchObject({ code: "REQUEST_REFUSED" });
  await expect(switchNodes(capmc, nids, "off", null)).rejects.toMatchObject({ code: "REQUEST_REFUSED" });
  expect([COUNTER, "node_off"].map((applet) => cray.callsOf(applet).length)).toEqual([41, 1]);
});

test.for(['{"e": 501, "err_msg": "Not implemented"}', '{"e": 400, "err_msg": "No data in time window"}'])(
  "no nid is searched for after %s",
  async (stdout) => {
    const { cray, capmc } = standIn();
    cray.fail(COUNTER, { status: 0, stdout }, 99);
    await expect(readCounters(capmc, [12, 13, 14])).rejects.toMatchObject({ code: "REQUEST_REFUSED" });
    expect(cray.machine.calls).toHaveLength(1);
  },
);

test("a cap is checked against each node's range and supply", async () => {
  const capmc = replying("power-cap-capabilities", "get-power-cap", "ok");
  expect(await changeCaps(capmc, await planCaps(capmc, [12, 14], { nodeWatts: 500, accelWatts: null }))).toEqual({
    nodes: [{ nid: 14, nodeWatts: 450, accelWatts: 0, earlier: { nodeWatts: 0, accelWatts: 0 } }],
    errors: [{ nid: 12, code: null, message: "its node cap must be from 180 to 340 W, and not 500 W" }],
  });
});

test.for([
  [0, '{"e": 0, "err_msg": "Out of order"}', "REQUEST_REFUSED"],
  [0, '{"e": 5, "err_msg": ""}', "REQUEST_REFUSED"],
  [1, '{"e": 0, "err_msg": ""}', "PROGRAM_FAILED"],
  [0, '{"e": 0, "nod', "REPLY_INVALID"],
  [0, "{}", "REPLY_INVALID"],
  [0, '{"e": 0, "nodes": 3}', "REPLY_INVALID"],
] as const)("exit %i with %s is %s, and is not tried again", async ([status, stdout, code]) => {
  const { cray, capmc } = standIn();
  cray.fail(COUNTER, { status, stdout });
  await expect(readCounters(capmc, [12])).rejects.toMatchObject({ code });
});

test("having no data is an error, not 0 J", async () => {
  await expect(readCounters(replying("ex-energy-no-data"), [1012])).rejects.toThrow(/No data in time window/);
});

test("a server that is restarting is tried again, a bounded number of times", async () => {
  const { cray, capmc } = standIn();
  cray.fail("node_status", { status: 1, stdout: "", stderr: "Could not lookup host" }, 3);
  await expect(readStates(capmc, [12])).rejects.toThrow(/Could not lookup/);
  expect((await readStates(capmc, [12])).nodes).toEqual([{ nid: 12, state: "ready" }]);
  expect(cray.machine.calls).toHaveLength(4);
});

test("a list that is too long for one argument is split", async () => {
  const nids = Array.from({ length: 16_000 }, (_, index) => 1_000_000 + 2 * index);
  const { cray, capmc } = standIn(nids);
  expect((await readStates(capmc, nids)).nodes).toHaveLength(nids.length);
  expect(cray.machine.calls.map((call) => call.length < 128 * 1024)).toEqual([true, true]);
});

test("a switch is only queued unless it is waited for, and the wait has an end", async () => {
  const { cray, capmc } = standIn();
  cray.set([12], { switchPolls: 1 });
  cray.set([13, 14], { switchPolls: 99 });
  expect((await switchNodes(capmc, [14], "off", null)).nodes).toEqual([{ nid: 14, state: "queued" }]);
  expect((await switchNodes(capmc, [12], "off", 100_000)).nodes).toEqual([{ nid: 12, state: "off" }]);
  expect(cray.callsOf("node_status")).toHaveLength(2);
  expect((await switchNodes(capmc, [13], "off", 10)).errors).toMatchObject([
    { nid: 13, message: expect.stringMatching(/^not off after .*, but ready$/) },
  ]);
});

test("nodes ramp side by side, up to a bound, and one that cannot does not stop the others", async () => {
  const { cray, capmc } = standIn([11, 12, 13, 14]);
  cray.set([11], { sleepLimits: [] });
  const { errors } = await ramp(capmc, [11, 12, 13, 14], "down", { pauseMs: [5, 5], parallel: 2 });
  expect(errors).toMatchObject([{ nid: 11, code: 52 }]);
  const order = cray.callsOf("set_sleep_state_limit").map((call) => call.split(" ")[2]);
  expect(order.slice(0, 2)).toEqual(["12", "13"]);
  expect(order.indexOf("14")).toBeGreaterThan(order.lastIndexOf("12"));
  await ramp(capmc, [12], "up", NO_PAUSE);
  expect([12, 13, 14].map((nid) => cray.machine.nodes.get(nid)?.limitsSet.join(""))).toEqual(["123321", "123", "123"]);
});

test("a node's own return code stops its ramp", async () => {
  const { cray, capmc } = standIn();
  const data = { PWR_ReturnCode: 0, PWR_Attrs: [{ PWR_ReturnCode: -1 }] };
  cray.fail("set_sleep_state_limit", { status: 0, stdout: JSON.stringify({ e: 0, nids: [{ nid: 12, data }] }) });
  expect((await ramp(capmc, [12], "down", NO_PAUSE)).errors[0]?.message).toMatch(/before limit 1: .*PWR_ReturnCode -1/);
  expect(cray.callsOf("set_sleep_state_limit")).toHaveLength(1);
});

test("uncap puts back what cap changed and nothing else, however often it is run", async () => {
  const { cray, capmc } = standIn([11, 12, 13, 14]);
  const stateDir = join(cray.folder, "state");
  cray.set([11, 12, 14], { nodeWatts: 400 });
  cray.set([14], { accelWatts: 0 });
  await capByHand(capmc, stateDir, [11, 12], { nodeWatts: 300, accelWatts: null });
  await capByHand(capmc, stateDir, [14], { nodeWatts: null, accelWatts: 160 });
  cray.set([12, 13, 14], { nodeWatts: 250 });
  for (let run = 0; run < 2; run++) {
    expect((await uncapByHand(capmc, stateDir, [11, 12, 13, 14])).errors).toEqual([]);
    expect(cray.caps).toEqual({ 11: "400", 12: "250", 13: "250", 14: "250" });
  }
  expect(cray.callsOf("set_power_cap")).toHaveLength(4);

  // Whoever set 250 W on nid 12 now puts back what they found there.
  cray.set([12], { nodeWatts: 300 });
  await uncapByHand(capmc, stateDir, [12]);
  await capByHand(capmc, stateDir, [13, 14], { nodeWatts: 0, accelWatts: null });
  expect(cray.caps).toEqual({ 11: "400", 12: "400" });
});

test("uncap takes off a cap that the node rounded", async () => {
  const { cray, capmc } = standIn();
  cray.set([12], { stepWatts: 8 });
  await capByHand(capmc, join(cray.folder, "state"), [12], { nodeWatts: 300, accelWatts: null });
  expect(cray.caps).toEqual({ 12: "296" });
  await uncapByHand(capmc, join(cray.folder, "state"), [12]);
  expect(cray.caps).toEqual({});
});

const EX_RANGES = [
  { name: "Node Power Control", min: 595, max: 1985 },
  { name: "Memory Power Control", min: 1, max: 2 },
  { name: "Accelerator 0 Power Control", min: 100, max: 400 },
  { name: "Accelerator 1 Power Control", min: 100, max: 300 },
];

test.for([
  ["its BMC's names for the ranges", EX_RANGES, { name: "node", val: 0 }],
  ["its BMC's names throughout", EX_RANGES, { name: "Node Power Limit", val: 0 }],
  ["null for no cap", EX_RANGES, { name: "node", val: null }],
  ["a range of 0 to 0", [{ name: "Node Power Control", min: 0, max: 0 }], { name: "node", val: 0 }],
] as const)("a cap is set on an EX that gives %s", async ([, controls, control]) => {
  const { cray, capmc } = standIn();
  const reply = (more: object) => ({ status: 0, stdout: JSON.stringify({ e: 0, err_msg: "", ...more }) });
  cray.fail("get_power_cap_capabilities", reply({ groups: [{ supply: 0, nids: [12], controls }] }));
  cray.fail("get_power_cap", reply({ nids: [{ nid: 12, controls: [control] }] }));
  cray.fail("set_power_cap", reply({}));
  expect(await changeCaps(capmc, await planCaps(capmc, [12], { nodeWatts: 900, accelWatts: null }))).toEqual({
    nodes: [{ nid: 12, nodeWatts: 900, accelWatts: null, earlier: { nodeWatts: 0, accelWatts: null } }],
    errors: [],
  });
  expect(cray.callsOf("set_power_cap")).toEqual(["set_power_cap --nids 12 --node 900"]);
});

test("on an EX, a cap must suit the node's own range and each of its accelerators", () => {
  const node = { nid: 12, supplyWatts: 0, controls: EX_RANGES };
  expect(objectionTo(node, "nodeWatts", 500)).toContain("from 595 to 1985 W");
  expect(objectionTo(node, "accelWatts", 350)).toContain("from 100 to 300 W");
  expect(objectionTo(node, "accelWatts", 300)).toBeNull();
});

test("the library sets one control without losing the other, and restores both", async () => {
  const { cray } = standIn();
  cray.set([14], { nodeWatts: 400, accelWatts: 200 });
  const client = createCapmc({ program: cray.install() });
  const { nodes } = await client.setCaps("14", { accelWatts: 160 });
  expect(cray.caps).toEqual({ 14: "400/160" });
  await client.restoreCaps(nodes.map(({ nid, earlier }) => ({ nid, ...earlier })));
  expect(cray.caps).toEqual({ 14: "400/200" });
});

test("the library refuses an empty list and wrong options before it runs capmc", async () => {
  const { cray } = standIn();
  const client = createCapmc({ program: cray.install() });
  const calls = [
    () => client.off([]),
    () => client.status(""),
    () => client.energy([1.5]),
    () => client.setCaps([12], {}),
    () => client.setCaps([12], { nodeWatts: -1 }),
    () => client.restoreCaps([]),
    () => client.rampUp([12], { pauseMs: [5, 1] }),
  ];
  for (const call of calls) await expect(call()).rejects.toMatchObject({ code: "BAD_OPTION" });
  expect(cray.machine.calls).toEqual([]);
});

test("a capmc that hangs runs out of time, and a pause can be aborted", async () => {
  const { cray } = standIn();
  const program = cray.install();
  cray.fail(COUNTER, "hang");
  await expect(createCapmc({ program, timeoutMs: 200 }).energy([12])).rejects.toMatchObject({
    code: "PROGRAM_TIMED_OUT",
  });

  const abort = new AbortController();
  const ramping = createCapmc({ program, signal: abort.signal }).rampDown([12], { pauseMs: [600_000, 600_000] });
  await expect.poll(() => cray.callsOf("set_sleep_state_limit")).toHaveLength(1);
  abort.abort();
  await expect(ramping).rejects.toMatchObject({ code: "ABORT_ERR" });
});

test("once it is aborted, the client starts no capmc", async () => {
  const calls: string[] = [];
  const program = standIn().cray.install();
  const client = createCapmc({ program, signal: AbortSignal.abort(), log: (line) => calls.push(line) });
  await expect(client.off([12])).rejects.toMatchObject({ code: "ABORT_ERR" });
  expect(calls).toEqual([]);
});

test("jobgauge/cray exports little", async () => {
  const { stdout } = await execute([process.execPath, "-p", 'Object.keys(require("jobgauge/cray")).join()'], {
    cwd: root,
  });
  expect(stdout).toBe("createCapmc,formatNids,parseNids,readRur\n");
});
