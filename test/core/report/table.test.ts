import { expect, test } from "vitest";
import { formatTable } from "../../../src/core/report/table.js";
import { NO_JOB_DETAILS } from "../../../src/core/sampling/summary.js";
import { MiB } from "../../harness/figures.js";
import { summaryOf } from "../../harness/summaries.js";

const job = (scheduler: "slurm" | "pbs" | "torque") => ({ scheduler, id: "42", user: "user", ...NO_JOB_DETAILS });

test("a job's table", () => {
  const inJob = { overheadBytes: 8 * MiB, limitBytes: 4096 * MiB };
  const steps = [
    { mebibytes: 1, mark: "mark load" },
    { mebibytes: 200, mark: "mark solve" },
    { mebibytes: 1500, mark: "begin checkpoint" },
    { mebibytes: 600, chargedAtMostBytes: 3000 * MiB },
  ].map((step) => ({ ...step, ...inJob }));
  expect(formatTable(summaryOf(steps, { job: job("slurm"), source: { kind: "cgroup-v1", scope: "job" } }), false)).toBe(
    `jobgauge: ./pipeline.sh input (exit 0, Slurm job 42, job scope)
    wall     cpu    needed    charged  phase
  1.00 s  500 ms   200 MiB    400 MiB  load
  2.00 s  1.00 s  1.46 GiB   2.93 GiB  solve
  1.00 s  500 ms   600 MiB  ~1.17 GiB    checkpoint
  4.00 s  2.00 s  1.46 GiB   2.93 GiB  total

  needed   ▁▁▁▁▁▁▁▁▁▁▁▁▂▂▂▂▂▂▂▂▂▂▂▂████████████▄▄▄▄▄▄▄▄▄▄▄▄  peak 1.46 GiB of 4.00 GiB allowed
  cpu      25% efficiency on 2 CPUs, 0.50 busy on average
  request  --mem=1856M --cpus-per-task=2 --time=00:02:00  peak + 8.00 MiB for jobgauge + 23% margin
`,
  );
});

test("of many phases it shows the heaviest in order, and any with a kill", () => {
  const steps = Array.from({ length: 1001 }, (_, index) => ({
    mebibytes: index % 100 === 0 ? 50 : 5 - index / 1000,
    kills: index === 777 ? 1 : 0,
    mark: index < 1000 ? `mark p${index + 1}` : undefined,
  }));
  const table = formatTable(summaryOf(steps), false);
  expect(table.match(/ p\d+/g)?.join("")).toBe(" p1 p100 p200 p300 p400 p500 p600 p700 p777 p800 p900 p1000");
  expect(table).toContain("and 988 more phases");
});

test.for([
  [{ job: job("slurm") }, "--mem=2G --cpus-per-task=2 --time=00:02:00"],
  [
    { job: { ...job("slurm"), isSubmitLineRead: true }, source: { kind: "cgroup-v2", scope: "task" }, cpus: 3 },
    "--mem=2G --cpus-per-task=3 --time=00:02:00",
  ],
  [
    { job: { ...job("pbs"), resourceList: { select: "1:ncpus=8" } } },
    "-l select=1:ncpus=2:mem=2gb -l walltime=00:02:00",
  ],
  [{ job: { ...job("torque"), resourceList: {} } }, "-l mem=2gb,nodes=1:ppn=2,walltime=00:02:00"],
  [{ job: null }, "--mem=2G --cpus-per-task=2 --time=00:02:00 (Slurm)"],
] as const)("the request for %j is %s", ([subject, spelling]) => {
  expect(formatTable(summaryOf([{ mebibytes: 1700 }], subject), false)).toContain(
    `request  ${spelling}  peak + 20% margin`,
  );
});

test("what was not measured has no column, and is never zero", () => {
  const summary = summaryOf([{ mebibytes: 1, peakChargedBytes: null }]);
  const table = formatTable({ ...summary, cpu: { userSeconds: null, systemSeconds: null } }, false);
  expect(table).toMatch(/wall +needed\n +1.00 s +1.00 MiB +total\n.*cpu +unavailable/s);
});

test("names cannot reach the terminal as commands", () => {
  const name = "\u001b[2J\u009b1m\r\u202eevil";
  const table = formatTable(
    summaryOf(
      [
        { mebibytes: 1, mark: `mark ${name}` },
        { mebibytes: 1, kills: 1 },
      ],
      { command: [name] },
    ),
    false,
  );
  expect(table.split(String.raw`\x1b[2J\x9b1m\x0d\u202eevil`)).toHaveLength(4);
  expect(table.replaceAll("\n", "")).not.toMatch(/\p{C}/u);
});

test("a rate that fell well short is admitted, with its cause", () => {
  const sampling = { intervalSeconds: 0.001, ticks: 250, missed: 750, throttled: 700, longestGapSeconds: 0.012 };
  expect(formatTable(summaryOf([{ mebibytes: 1 }], {}, { sampling }), false)).toContain(
    "Sampled every 4.0 ms on average to keep within the CPU budget; the longest gap was 12 ms.",
  );
});
