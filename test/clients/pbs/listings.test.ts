// Tests the parsers on what the real commands printed, and on damaged copies of that.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hasCode } from "../../../src/base/errors.js";
import { KiB, MiB } from "../../../src/base/units.js";
import { type Runner } from "../../../src/clients/pbs/commands.js";
import { parseMauiTable } from "../../../src/clients/pbs/maui-table.js";
import { openPbs } from "../../../src/clients/pbs/openpbs.js";
import { parseOpenPbsJobs, parseOpenPbsNodes } from "../../../src/clients/pbs/openpbs-listings.js";
import { parseExecHost, sumOf } from "../../../src/clients/pbs/placement.js";
import { quotedForQalter, raisedSelect } from "../../../src/clients/pbs/select.js";
import { parseSize } from "../../../src/clients/pbs/size.js";
import { parseTorqueJobs, torque } from "../../../src/clients/pbs/torque.js";
import { answer } from "../../stand-ins/pbs/commands.js";
import { FLAVOURS, fakeJob, fakeWorld, isTorque, type World } from "../../stand-ins/pbs/world.js";

const captured = (name: string): string => readFileSync(join(import.meta.dirname, "../../fixtures/pbs", name), "utf8");
const parserOf = (name: string) => (name.startsWith("torque") ? parseTorqueJobs : parseOpenPbsJobs);

test.for<[string, string, object]>([
  [
    "openpbs/qstat-f-t-json-all",
    "6",
    {
      state: "suspended",
      rerunnable: false,
      owner: "alice",
      mailUsers: ["alice@example.org"],
      requested: { mem: 100 * MiB },
      used: { mem: 164_816 * KiB },
      bookedBytes: 0,
    },
  ],
  ["openpbs/qstat-f-t-json-all", "4[2]", { state: "suspended", requested: { mem: 50 * MiB } }],
  ["openpbs/qstat-f-t-json-all", "8", { state: "running", bookedBytes: 0 }],
  ["openpbs/qstat-f-json-preempted", "13", { state: "preempted" }],
  ["openpbs/qstat-f-json-suspended-restricted", "5", { hostCount: 1, bookedBytes: 500 * MiB }],
  [
    "openpbs/qstat-f-json-two-hosts",
    "68",
    {
      hostCount: 2,
      shares: new Map([
        ["node01", 1 / 3],
        ["node02", 2 / 3],
      ]),
    },
  ],
  ["openpbs/qstat-f-json-newline", "37", { state: "queued" }],
  ["openpbs/qstat-f-json-awkward", "36", { state: "queued" }],
  ["openpbs-release/qstat-f-json-suspended", "101", { state: "suspended", run: 1, used: { mem: 164_824 * KiB } }],
  ["openpbs-release/qstat-f-json-name-nan", "99", { name: "nan" }],
  ["openpbs-release/qstat-f-json-name-1e5", "96", { name: "1e5" }],
  ["torque-2.5/qstat-x-t-all", "2", { state: "suspended", rerunnable: false, used: { mem: 164_864 * KiB } }],
  ["torque-2.5/qstat-x-t-all", "5[1]", { state: "suspended", requested: { mem: 50 * MiB } }],
  ["torque-2.5/qstat-x-awkward", "8", { name: 'a<b&c"d' }],
  ["torque-6.1/qstat-x-t-all", "0", { state: "running", hostCount: 1, bookedBytes: 400 * MiB }],
  ["torque-6.1/qstat-x-t-all", "4", { state: "over" }],
])("%s has job %s", ([name, number, job]) => {
  const { jobs, odd } = parserOf(name)(captured(`${name}.out`));
  expect([jobs.find(({ id }) => id === `${number}.node01`), odd]).toMatchObject([job, []]);
});

test.for(["dot", "nan", "plus", "zeros", "latin1"])(
  "the released qstat's output for a variable like %s is read",
  (name) => {
    expect(parseOpenPbsJobs(captured(`openpbs-release/qstat-f-json-${name}.out`))).toMatchObject({
      jobs: [{ owner: "alice", state: "queued" }],
      odd: [],
    });
  },
);

test.for(["openpbs/qstat-f-json-empty.out", "torque-6.1/qstat-x-empty.out"])("%s has no jobs", (name) => {
  expect(parserOf(name)(captured(name))).toEqual({ jobs: [], odd: [] });
});

test.for<[string, string, object]>([
  ["openpbs/pbsnodes-json-two-hosts", "node02", { obstacle: null, totalBytes: 4096 * MiB, availableBytes: 3896 * MiB }],
  ["openpbs-release/pbsnodes-a-json", "node02", { availableBytes: 4096 * MiB }],
  ["openpbs/pbsnodes-json-maintenance", "node01", { adminSuspendedJobs: ["8.node01"] }],
  ["openpbs/mom-down-pbsnodes-json", "node01", { obstacle: "is down" }],
  ["openpbs/pbsnodes-json-sleep", "node02", { obstacle: "is in the state sleep" }],
])("%s has %s", ([name, vnode, node]) => {
  expect(parseOpenPbsNodes(captured(`${name}.out`)).nodes.get(vnode)).toMatchObject(node);
});

test.for([
  ["maui/diagnose-n", ["node01 15810:24102"]],
  ["maui/diagnose-n-verbose", ["node01 15810:24102"]],
  ["maui/diagnose-n-overcommitted", ["node01 -8192:24102"]],
  ["maui/diagnose-n-unknown", []],
  ["moab/mdiag-n", ["node01 1024:4096", "node02 4096:4096"]],
] as const)("%s has %j", ([name, rows]) => {
  const nodes = parseMauiTable(captured(`${name}.out`));
  expect(nodes.map(([host, node]) => `${host} ${node.availableBytes / MiB}:${node.totalBytes / MiB}`)).toEqual(rows);
});

test("sizes, slots and chunks are read in each of their spellings", () => {
  const sizes = ["100", "100b", "2K", "3Mb", "1tb", "1pb", "2kw"].map((text) => parseSize(text, 8));
  expect(sizes).toEqual([100, 100, 2048, 3 * MiB, 2 ** 40, 2 ** 50, 16_384]);
  expect(Object.fromEntries(parseExecHost("a/3+a/2+b/0-3,6"))).toEqual({ a: 2, b: 5 });
  expect(raisedSelect("2:ncpus=2:mem=1mb+mem=3mb:vmem=4mb+ncpus=1", { mem: 10 * MiB })).toBe(
    "2:ncpus=2:mem=2048kb+1:mem=6144kb:vmem=6144kb+1:ncpus=1",
  );
});

test.for([
  ["1:mem=1mb:model=a,b", "'1:mem=2048kb:model=a,b'"],
  ['1:model="a b,c+d:mem=9gb":mem=1mb', `'1:model="a b,c+d:mem=9gb":mem=2048kb'`],
  ["mem=1mb:model='a,b'+2", `"1:mem=2048kb:model='a,b'+2"`],
  ["1:mem=1mb:model=a,walltime=9", "'1:mem=2048kb:model=a,walltime=9'"],
] as const)("the select %s is raised, and stays one value for qalter", ([select, spelt]) => {
  expect(quotedForQalter(raisedSelect(select, { mem: 2 * MiB }))).toBe(spelt);
});

test.for(["1:mem=1mb,walltime=9:00:00", '1:a="b', `1:a="',walltime=9"`, '1:a="b\nc"', "0:mem=1mb", ""])(
  "the select %j is refused",
  (select) => {
    expect(() => quotedForQalter(raisedSelect(select, { mem: 2 * MiB }))).toThrow(
      expect.objectContaining({ code: "REPLY_INVALID" }),
    );
  },
);

function serverOf(world: World) {
  const run: Runner = async (command, args) => answer(world, command, args);
  return isTorque(world) ? torque(run) : openPbs(run, 0);
}

test.for(FLAVOURS)("%s shows one job, and reruns it only if it may be rerun", async (flavour) => {
  const jobs = [fakeJob(1, { state: "R", nodes: ["a", "a", "b"] }), fakeJob(2, { state: "R", rerunnable: false })];
  const world = fakeWorld(flavour, jobs);
  const server = serverOf(world);
  const job = await server.showJob("1.node01");
  await server.rerun(job);
  await expect(server.rerun(await server.showJob("2.node01"))).rejects.toThrow(/rerun/);
  await expect(server.showJob("3.node01")).rejects.toMatchObject({ code: "TARGET_NOT_FOUND" });
  await expect(server.showJob("-x")).rejects.toMatchObject({ code: "REPLY_INVALID" });
  expect([job.hostCount, world.reruns.map(({ id }) => id)]).toEqual([2, ["1.node01"]]);
});

test("what the real commands said when they failed is told apart", async () => {
  const saying =
    (name: string, status: number, stdout = ""): Runner =>
    async () => ({ status, stdout, stderr: captured(name) });
  const down = saying("openpbs/server-down-qstat-json.err", 255, captured("openpbs/server-down-qstat-json.out"));
  await expect(openPbs(down, 0).listJobs()).rejects.toMatchObject({ code: "SERVICE_DOWN" });
  const job = await serverOf(fakeWorld("openpbs", [fakeJob(1)])).showJob("1.node01");
  for (const name of ["openpbs/qsig-resume-running.err", "torque-2.5/qsig-resume-queued.err"]) {
    await expect(torque(saying(name, 168)).resume(job)).rejects.toMatchObject({ code: "TARGET_NOT_FOUND" });
  }
  await expect(torque(saying("torque-2.5/qrerun-nonrerunnable.err", 192)).rerun(job)).rejects.toMatchObject({
    code: "PROGRAM_FAILED",
  });
});

const SYNTAX = [
  "\n",
  "\t",
  "    ",
  '"',
  "\\",
  "{",
  "}",
  '":{',
  ",",
  ":",
  "+",
  "=",
  "/",
  "-",
  "<",
  ">",
  "&",
  "<Job>",
  "</Job>",
  "\0",
  "9".repeat(20),
  "mem",
  '"Jobs":{',
  '"job_state":"S"',
  "<job_state>S</job_state>",
];
/** Generates up to 12 pieces of syntax and other characters. */
const noise = fc.string({
  unit: fc.oneof(fc.constantFrom(...SYNTAX), fc.string({ unit: "binary", minLength: 1, maxLength: 1 })),
  maxLength: 12,
});
/** Generates damage in up to 8 places, each with up to 40 characters replaced. The captures are up to 24 KiB. */
const damage = fc.array(fc.tuple(fc.nat(), fc.nat(40), noise), { minLength: 1, maxLength: 8 });

const sizesOfJobs = (name: string, text: string): number[] =>
  parserOf(name)(text).jobs.flatMap(({ requested, used, shares, run }) => [
    ...Object.values(requested),
    ...Object.values(used),
    run,
    shares.size && Math.abs(sumOf(shares.values()) - 1) > 1e-9 ? Number.NaN : 0,
  ]);

test.for<[string, (name: string, text: string) => number[]]>([
  ["openpbs/qstat-f-t-json-all.out", sizesOfJobs],
  ["openpbs-release/qstat-f-json-suspended.out", sizesOfJobs],
  ["torque-6.1/qstat-x-t-all.out", sizesOfJobs],
  [
    "openpbs/pbsnodes-json-two-hosts.out",
    (_, text) => [...parseOpenPbsNodes(text).nodes.values()].map((node) => node.availableBytes),
  ],
  ["maui/diagnose-n.out", (_, text) => parseMauiTable(text).map(([, node]) => node.availableBytes)],
])("a damaged %s gives whole numbers or REPLY_INVALID", ([name, figuresOf]) => {
  const whole = captured(name);
  let figures = 0;
  const property = fc.property(damage, (edits) => {
    let text = whole;
    for (const [at, length, insert] of edits)
      text = text.slice(0, at % text.length) + insert + text.slice((at % text.length) + length);
    try {
      const found = figuresOf(name, text);
      figures += found.length;
      return found.every(Number.isSafeInteger);
    } catch (error) {
      return hasCode(error, "REPLY_INVALID");
    }
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
  expect(figures).toBeGreaterThan(30);
});

test.for([
  "openpbs/qstat-f-t-json-all.out",
  "openpbs-release/qstat-f-json-suspended.out",
  "torque-2.5/qstat-x-t-all.out",
])("%s is refused wherever it is cut off", (name) => {
  const whole = captured(name).trimEnd();
  for (let end = 1; end < whole.length; end += 37)
    expect(() => parserOf(name)(whole.slice(0, end))).toThrow("expected a whole");
});

test.for(FLAVOURS)(
  "%s: one job's name and up to 4 variables, whatever they hold, change nothing about the others",
  async (flavour) => {
    const others = async (name: string, variables: Record<string, string>) => {
      const { jobs } = await serverOf(
        fakeWorld(flavour, [fakeJob(1), fakeJob(2, { name, variables }), fakeJob(3)]),
      ).listJobs();
      return jobs.filter(({ id }) => id !== "2.node01");
    };
    const alone = await others("plain", {});
    const property = fc.asyncProperty(noise, fc.dictionary(noise, noise, { maxKeys: 4 }), async (name, variables) => {
      expect(await others(name, variables)).toEqual(alone);
    });
    await fc.assert(property, { seed: 3, numRuns: 150, examples: [["x", { 'A":1\n    "other":{\n"B': "x" }]] });
  },
);
