// A Snakemake workflow is sized from some samples in four ways, and other samples then run under each limit.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { widening } from "../src/advise/advice.js";
import { Histogram } from "../src/advise/histogram.js";
import { type Advice, advise, measure } from "../src/api/index.js";
import { GiB, MiB } from "../src/base/units.js";
import { roundUp, withMargin } from "../src/core/advice/request.js";
import { writeInputs } from "./programs.js";
import { inFolder } from "./recordings.js";
import { printTable } from "./rounds.js";

const [FEWEST_READS, MOST_READS] = [20_000, 200_000];
/** The golden ratio spreads the sizes evenly, and with no choosing, on a logarithmic scale. */
const SIZES = Array.from({ length: 12 }, (_, index) =>
  Math.round(FEWEST_READS * (MOST_READS / FEWEST_READS) ** (((index + 1) * 0.618_034) % 1)),
);
const [SEEN, HELD_OUT] = [SIZES.slice(0, 6), SIZES.slice(6)];

/** Each rule reads the file that has the ending `from`, and writes the one that has its own name for an ending. */
const RULES = [
  { name: "align", from: "fa", line: "minimap2 -t 1 -ax sr genome.fa {input} >{output}" },
  { name: "sort", from: "align", line: "samtools sort -l 1 -O bam {input} >{output}" },
  { name: "repeats", from: "align", line: "cut -f 10 {input} | LC_ALL=C sort --parallel 1 | uniq -d >{output}" },
  {
    name: "words",
    from: "fa",
    line: `/usr/bin/python3 -c "import numpy; print(len(numpy.unique(numpy.fromfile('{input}', 'u8'), return_inverse=True)[0]))" >{output}`,
  },
  {
    name: "table",
    from: "fa",
    line: "sqlite3 :memory: 'create table t(line)' '.import {input} t' 'create index i on t(line)' 'select count(distinct line) from t' >{output}",
  },
];
type Rule = (typeof RULES)[number];

function runSnakemake(folder: string, variables: NodeJS.ProcessEnv, directive: (rule: Rule) => string): void {
  const rules = RULES.map(
    (rule) => `rule ${rule.name}:
    input: "{sample}.${rule.from}"
    output: "{sample,[0-9]+}.${rule.name}"
    ${directive(rule)}
    shell: ${JSON.stringify(rule.line)}\n`,
  );
  const include = `include: ${JSON.stringify(resolve("integrations/snakemake/jobgauge.smk"))}\n`;
  writeFileSync(join(folder, "Snakefile"), [include, ...rules].join("\n"));
  const targets = SEEN.flatMap((size) => RULES.map(({ name }) => `${size}.${name}`));
  const env = { ...process.env, ...variables };
  execFileSync("snakemake", ["--cores", "1", "--forceall", ...targets], { cwd: folder, env, stdio: "pipe" });
}

/** Gives the highest max_rss of Snakemake's benchmark files, with the margins that `advise` adds to its own peaks. */
function fromBenchmarks(folder: string, { name }: Rule): number {
  const requests = new Histogram();
  for (const size of SEEN) {
    const [, , maxRss] =
      readFileSync(join(folder, `${size}.${name}.tsv`), "utf8")
        .split("\n")[1]
        ?.split("\t") ?? [];
    requests.add(withMargin((Number(maxRss) || 0) * MiB));
  }
  return roundUp((requests.range()?.highest ?? 0) * (1 + widening(requests)));
}

async function adviceFor(folder: string, { name }: Rule, inputBytes?: number): Promise<Advice> {
  const [advice] = await advise([join(folder, "jobgauge-runs", name)], { inputBytes });
  if (!advice) throw new Error(`the rule ${name} was not measured`);
  return advice;
}

/** Gives the seconds that a task takes, or null if it fails. */
async function secondsAt(folder: string, line: string, memoryLimitBytes?: number): Promise<number | null> {
  const { exit, wallSeconds } = await measure(["bash", "-euo", "pipefail", "-c", line], {
    cwd: folder,
    memoryLimitBytes,
    stderr: "ignore",
    intervalMs: 100,
  });
  return exit?.code === 0 ? wallSeconds : null;
}

export function workflow(): Promise<void> {
  return inFolder(async (folder) => {
    writeInputs(folder);
    const lines = readFileSync(join(folder, "reads.fa"), "latin1").split("\n");
    for (const size of SIZES) writeFileSync(join(folder, `${size}.fa`), `${lines.slice(0, 2 * size).join("\n")}\n`);
    runSnakemake(folder, { JOBGAUGE: "off" }, ({ name }) => `benchmark: "{sample}.${name}.tsv"`);
    runSnakemake(folder, {}, () => "");

    const totals = new Map<string, { byteSeconds: number; killed: string[] }>();
    for (const [size, rule] of HELD_OUT.flatMap((each) => RULES.map((one) => [each, one] as const))) {
      const lineFor = (output: string): string =>
        rule.line.replace("{input}", `${size}.${rule.from}`).replace("{output}", output);
      const seconds = await secondsAt(folder, lineFor(`${size}.${rule.name}`));
      if (seconds === null) throw new Error(`the rule ${rule.name} failed with no limit`);
      const inputBytes = statSync(join(folder, `${size}.${rule.from}`)).size;
      const { request, engineBytes } = await adviceFor(folder, rule);
      const reserved = {
        "Snakemake's default": Math.max((2 * inputBytes) / MiB, 1000) * MiB,
        "its benchmark, with the same margin": fromBenchmarks(folder, rule) + engineBytes,
        "advise, one request for each rule": request.memoryBytes,
        "advise, by input size": (await adviceFor(folder, rule, inputBytes)).request.memoryBytes,
      };
      for (const [way, bytes] of Object.entries(reserved)) {
        const total = totals.get(way) ?? { byteSeconds: 0, killed: [] };
        totals.set(way, total);
        total.byteSeconds += bytes * seconds;
        // In a job of its own, the task would have what Snakemake's processes leave.
        const limitBytes = Math.round(bytes - engineBytes);
        if ((await secondsAt(folder, lineFor("scratch"), limitBytes)) === null) total.killed.push(rule.name);
        rmSync(join(folder, "scratch"), { force: true });
      }
    }
    const [baseline] = totals.values();
    console.log(`\nSized from samples of ${SEEN.join(", ")} reads, and tried on ${HELD_OUT.join(", ")}.`);
    printTable(`${HELD_OUT.length * RULES.length} held-out tasks`, [
      ["GiB-hours", "ratio", "killed", ""],
      ...[...totals].map(([way, { byteSeconds, killed }]) => [
        (byteSeconds / GiB / 3600).toPrecision(2),
        (byteSeconds / (baseline?.byteSeconds ?? Number.NaN)).toFixed(2),
        String(killed.length),
        killed.length > 0 ? `${way} (${[...new Set(killed)].join(", ")})` : way,
      ]),
    ]);
  });
}
