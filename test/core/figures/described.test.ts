// Adds figures the way that a developer would, by describing them, and looks for them in every part of jobgauge.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { type Agent, startAgent } from "../../../src/api/agent.js";
import { watch } from "../../../src/api/index.js";
import { examine } from "../../../src/core/doctor/examine.js";
import { formatDiagnosis } from "../../../src/core/doctor/text.js";
import { FIGURES } from "../../../src/core/figures/index.js";
import { readCgroupHost } from "../../../src/core/linux/cgroup/host.js";
import { survey } from "../../../src/core/measure/scopes.js";
import { parseAs, SUMMARY } from "../../../src/core/recording/schemas.js";
import { summaryCsv } from "../../../src/core/report/csv.js";
import { formatHtml } from "../../../src/core/report/html/document.js";
import { formatTable } from "../../../src/core/report/table.js";
import { root, workload } from "../../harness/build-workload.js";
import { version } from "../../harness/cgroups.js";
import { MiB } from "../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { HOLD } from "../../harness/holding.js";
import { Running } from "../../harness/process.js";
import { readAll, recordingOf } from "../../harness/recordings.js";

vi.mock(import("../../../src/core/figures/index.js"), async (original) => {
  const { figure, figuresIn } = await import("../../../src/core/figures/figure.js");
  const inStat = (v1: string, v2: string, scale = 1) => ({
    cgroupV1: { file: "memory.stat", line: v1, scale },
    cgroupV2: { file: "memory.stat", line: v2, scale },
  });
  const named = (label: string) => ({ label, column: label, help: `All ${label}.`, format: String, notableFrom: 10 });
  const added = figuresIn({
    paging: { faults: figure({ fold: "counter", from: inStat("total_pgfault", "pgfault"), ...named("faults") }) },
    memory: { peakHeapMiB: figure({ fold: "peak", from: inStat("total_rss", "anon", 2 ** -20), ...named("heap") }) },
  });
  return { FIGURES: [...(await original()).FIGURES, ...added] };
});

const STEPS = [
  { mebibytes: 1, mark: "mark load", channels: { "paging.faults": 5, "memory.peakHeapMiB": 1 } },
  { mebibytes: 90, mark: "mark save", channels: { "paging.faults": 705, "memory.peakHeapMiB": 88.5 } },
  { mebibytes: 9, channels: { "paging.faults": 735, "memory.peakHeapMiB": 7 } },
];
const expected = (faults: number, peakHeapMiB: number) => ({ paging: { faults }, memory: { peakHeapMiB } });

test("a counter is what a phase gained, and a peak is its highest, also from a recording with no end", async () => {
  const { summary, bytes } = recordingOf(STEPS);
  const figures = { ...expected(735, 88.5), phases: [expected(700, 88.5), expected(30, 7)] };
  expect(summary).toMatchObject(figures);
  expect(summary.memory.peakNeededBytes).toBe(90 * MiB);
  expect((await readAll(bytes)).summary).toEqual(summary);
  expect((await readAll(bytes.subarray(0, -1))).summary).toMatchObject({ complete: false, ...figures });
});

test("the table, the page and the CSV show them, and the CSV's earlier columns keep their places", () => {
  const part = { file: "job.jgr", summary: recordingOf(STEPS).summary, points: [] };
  expect(formatTable(part.summary, false)).toContain("\n  also     735 faults, 88.5 heap\n");
  expect(formatHtml([part])).toMatch(/<th>faults<\/th><th>heap<\/th>.*load.*<td>700<\/td><td>88.5<\/td>/s);
  const [header, load] = summaryCsv([part]);
  expect(header).toMatch(
    /,major_faults,read_bytes,write_bytes,oom_kills,energy_joules,energy_partial,.*,faults,heap\n$/,
  );
  expect(load).toMatch(/,700,88.5\n$/);
});

test("they are null in the files of a version that lacked them", async () => {
  const stored = join(root, "test/fixtures/recordings/format-1");
  const text = readFileSync(`${stored}.json`, "utf8");
  const absent = { paging: { faults: null }, memory: { peakHeapMiB: null } };
  for (const summary of [parseAs(SUMMARY, text), (await readAll(`${stored}.jgr`)).summary]) {
    expect(summary).toMatchObject(JSON.parse(text));
    expect(summary).toMatchObject({ ...absent, phases: JSON.parse(text).phases.map(() => absent) });
    expect(formatTable(summary, false)).not.toMatch(/undefined|NaN|faults/);
  }
});

test("a value that is no amount is refused by its name, and a field of a later version is kept", () => {
  const { summary } = recordingOf(STEPS);
  const read = (change: object) => parseAs(SUMMARY, JSON.stringify({ ...summary, ...change }));
  expect(() => read({ paging: { faults: "many" } })).toThrow(/^paging\.faults: /);
  expect(read({ paging: { faults: 1, later: 2 }, tapes: [] })).toMatchObject({ paging: { later: 2 }, tapes: [] });
});

test("no two figures share a name or a column", () => {
  for (const key of ["name", "column"] as const) {
    expect(new Set(FIGURES.map((figure) => figure[key])).size).toBe(FIGURES.length);
  }
});

async function metric(agent: Agent, name: string): Promise<number> {
  return Number(new RegExp(`^jobgauge_job_${name}{jobid="7"} (.*)`, "m").exec(await agent.metrics())?.[1]);
}

test("they are read from a real cgroup, for a watch and for the agent's metrics", async (context) => {
  const top = scratchCgroup(context);
  const job = top.slurmJob(7);
  const agent = await startAgent({
    listen: null,
    askScheduler: false,
    stateDir: scratchFolder(),
    cgroupRoot: top.memoryDir,
  });
  onTestFinished(() => agent.close());
  const running = new Running(job.enter([workload, ...HOLD, "take:60", ...HOLD, "free", ...HOLD]));
  await running.until("held\n");
  const gauge = watch({ cgroup: job.memoryDir });
  const step = async (phase: string) => {
    gauge.mark(phase);
    running.type("\n");
    await running.until("held\n");
  };
  await step("take");
  await expect.poll(() => metric(agent, "heap"), { interval: 100 }).toBeGreaterThan(59);
  await step("free");
  gauge.mark("idle");
  const [take, , idle] = (await gauge.stop()).phases;
  expect(take).toMatchObject({ memory: { peakHeapMiB: expect.closeTo(61, -0.6) } });
  expect(idle).toMatchObject({ memory: { peakHeapMiB: expect.closeTo(0, -0.6) }, paging: { faults: 0 } });
  // A fault brings in at most a huge page of 2 MiB.
  expect(take).toMatchObject({ paging: { faults: expect.toSatisfy((faults: number) => faults >= 30) } });
  expect(await metric(agent, "faults_total")).toBeGreaterThanOrEqual(30);
  await running.finish();
});

test("doctor says which of them the scope can give", async (context) => {
  scratchCgroup(context);
  const diagnosis = await examine(survey(readCgroupHost(), {}));
  expect(formatDiagnosis(diagnosis)).toContain("  yes  faults, by phase\n  yes  heap, by phase\n");
  expect(diagnosis.figures).toContainEqual(expect.objectContaining({ name: "io.readBytes", available: version === 2 }));
});
