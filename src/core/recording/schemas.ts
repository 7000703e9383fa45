// The shapes of the JSON that is read back. Fields and values that a later version adds are let through.
// A field that an earlier version did not write needs a default here, or its files would no longer open.
import * as v from "valibot";
import { FIGURES } from "../figures/index.js";
import type { BuiltInFigures, Figures, JobState, PostMortem, Subject, Summary } from "../sampling/summary.js";
import type { End, Start } from "./blocks.js";

const amount = v.pipe(v.number(), v.minValue(0), v.finite());
const maybeAmount = v.nullable(amount);
const maybeText = v.nullable(v.string());
const outline = v.pipe(v.array(amount), v.maxLength(1024));

/** Accepts any word, because a later version may add to the list. */
function word<T extends string>(): v.GenericSchema<T> {
  return v.custom<T>((value) => typeof value === "string", "Expected a string");
}

const subject = {
  command: v.nullable(v.array(v.string())),
  watched: v.nullable(
    v.union([
      v.looseObject({ cgroup: v.string() }),
      v.looseObject({ pid: amount }),
      v.looseObject({ job: v.string() }),
    ]),
  ),
  label: v.optional(maybeText, null),
  inputBytes: v.optional(maybeAmount, null),
  task: v.optional(
    v.nullable(
      v.looseObject({
        engine: maybeText,
        engineBytes: maybeAmount,
        cpus: maybeAmount,
        memoryBytes: maybeAmount,
        timeSeconds: maybeAmount,
      }),
    ),
    null,
  ),
  host: v.string(),
  startedAt: v.pipe(
    v.string(),
    v.check((text) => !Number.isNaN(Date.parse(text)), "Expected a date and time"),
  ),
  job: v.nullable(
    v.looseObject({
      scheduler: word<NonNullable<Subject["job"]>["scheduler"]>(),
      id: v.string(),
      user: maybeText,
      name: v.optional(maybeText, null),
      arrayId: v.optional(maybeText, null),
      arrayIndex: v.optional(maybeAmount, null),
      account: v.optional(maybeText, null),
      timeLimitSeconds: v.optional(maybeAmount, null),
      state: v.optional(v.nullable(word<JobState>()), null),
      asked: v.optional(v.looseObject({ memoryPerCpuBytes: amount, isPerCpu: v.boolean() })),
      askedPerGpu: v.optional(v.looseObject({ memory: v.boolean(), cpus: v.boolean() })),
      tasksOnNode: v.optional(amount),
      tasksPerCpu: v.optional(amount),
      inParallelStep: v.optional(v.boolean()),
      stagedBytes: v.optional(amount),
      mostTasksOnNode: v.optional(amount),
      threadsPerCore: v.optional(amount),
      askedCpus: v.optional(amount),
      nodeCount: v.optional(amount),
      resourceList: v.optional(
        v.looseObject({ select: v.optional(v.string()), place: v.optional(v.string()), nodes: v.optional(v.string()) }),
      ),
      gpuIds: v.optional(v.array(v.string())),
      startedAt: v.optional(v.string()),
      earlierBytes: v.optional(amount),
      endsAt: v.optional(v.string()),
      signalSeconds: v.optional(amount),
      isSubmitLineRead: v.optional(v.boolean()),
      areScriptsRead: v.optional(v.boolean()),
      catchesSignals: v.optional(v.boolean()),
      leastTimeSeconds: v.optional(amount),
      memoryVariable: v.optional(v.string()),
      timeVariable: v.optional(v.string()),
      spareCpus: v.optional(amount),
      cpuDivisor: v.optional(amount),
      uid: v.optional(maybeAmount),
      requestedBytes: v.optional(maybeAmount),
      restarts: v.optional(amount),
      sluid: v.optional(v.string()),
      heterogeneous: v.optional(v.looseObject({ id: v.string(), offset: amount })),
      suspendedSeconds: v.optional(amount),
      stepNames: v.optional(v.record(v.string(), v.string())),
      loan: v.optional(v.looseObject({ requestedBytes: amount, peakBytes: amount, frozenSeconds: amount })),
    }),
  ),
  source: v.looseObject({ kind: word<Subject["source"]["kind"]>(), scope: word<Subject["source"]["scope"]>() }),
  cpus: maybeAmount,
} satisfies Record<keyof Subject, v.GenericSchema>;

const builtInFigures = {
  wallSeconds: amount,
  cpu: v.looseObject({ userSeconds: maybeAmount, systemSeconds: maybeAmount }),
  memory: v.looseObject({
    peakNeededBytes: amount,
    peakChargedBytes: maybeAmount,
    chargedExact: v.boolean(),
    startNeededBytes: amount,
    overheadBytes: amount,
    limited: v.nullable(v.boolean()),
    limitBytes: maybeAmount,
  }),
  energy: v.nullable(
    v.looseObject({
      joules: amount,
      partial: v.boolean(),
      sources: v.array(v.looseObject({ kind: v.string(), joules: amount, share: amount })),
    }),
  ),
  gpus: v.optional(
    v.nullable(
      v.array(
        v.looseObject({
          uuid: v.string(),
          name: v.string(),
          peakMemoryBytes: maybeAmount,
          totalMemoryBytes: maybeAmount,
          busyShare: maybeAmount,
          idleSeconds: maybeAmount,
          joules: maybeAmount,
          used: v.nullable(v.boolean()),
          shared: v.nullable(v.boolean()),
        }),
      ),
    ),
    null,
  ),
  oom: v.nullable(v.looseObject({ kills: amount, phase: maybeText, limitBytes: maybeAmount })),
} satisfies Record<keyof BuiltInFigures, v.GenericSchema>;

/** A described figure is null where a file lacks it, or lacks its whole group. */
function withDescribed(builtIn: v.ObjectEntries): { [Key in keyof Figures]: v.GenericSchema<unknown, Figures[Key]> } {
  const entries = { ...builtIn };
  const inGroup = (group: string): v.ObjectEntries =>
    Object.fromEntries(
      FIGURES.filter((figure) => figure.group === group).map(({ key }) => [key, v.optional(maybeAmount, null)]),
    );
  // The entries are in the order of a live summary's, so that one that has been read back is written the same.
  for (const { group, key } of FIGURES) {
    const known = group === null ? undefined : builtIn[group];
    if (group === null) entries[key] = v.optional(maybeAmount, null);
    else if (known && "entries" in known)
      entries[group] = v.looseObject({ ...Object(known.entries), ...inGroup(group) });
    else entries[group] = v.optional(v.looseObject(inGroup(group)), {});
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the type and these entries come from one list.
  return entries as ReturnType<typeof withDescribed>;
}

const figures = withDescribed(builtInFigures);

const PROGRAM = v.looseObject({
  name: v.string(),
  processes: amount,
  peakNeededBytes: amount,
  atJobPeakBytes: amount,
  wallSeconds: amount,
  cpuSeconds: amount,
  io: v.looseObject({ readBytes: maybeAmount, writeBytes: maybeAmount }),
});

const RANK = v.looseObject({
  step: maybeAmount,
  rank: amount,
  node: v.nullable(v.string()),
  program: v.string(),
  peakNeededBytes: amount,
  wallSeconds: amount,
  cpuSeconds: amount,
});

const JOB_NODE = v.looseObject({
  name: v.string(),
  complete: v.boolean(),
  cpus: maybeAmount,
  cpuSeconds: maybeAmount,
  peakNeededBytes: maybeAmount,
  oomKills: maybeAmount,
  outlineBytes: v.array(amount),
});

const amounts = v.array(v.tuple([v.string(), amount]));
const SLICE = v.looseObject({
  endSeconds: amount,
  neededBytes: amount,
  programBytes: amounts,
  rankBytes: amounts,
  cpuSeconds: amounts,
  channels: v.record(v.string(), amount),
  gpus: v.optional(v.array(v.tuple([v.string(), amount, amount, amount]))),
});

export const POST_MORTEM: v.GenericSchema<PostMortem> = v.looseObject({
  cause: word<PostMortem["cause"]>(),
  atSeconds: amount,
  phase: maybeText,
  limit: v.nullable(v.looseObject({ bytes: amount, cgroup: maybeText, owner: maybeText })),
  memory: v.looseObject({ heapBytes: amount, sharedBytes: amount, kernelBytes: amount, swappedBytes: amount }),
  growth: v.nullable(v.looseObject({ bytesPerSecond: amount, overSeconds: amount })),
  before: v.looseObject({ wallSeconds: amount, outlineBytes: outline }),
  processes: v.nullable(
    v.looseObject({
      atSeconds: amount,
      largest: v.array(v.looseObject({ pid: amount, name: v.string(), residentBytes: amount })),
    }),
  ),
});

const PHASE = v.looseObject({ id: amount, name: v.string(), startSeconds: amount, ...figures });

export const SUMMARY: v.GenericSchema<unknown, Summary> = v.looseObject({
  schema: v.literal(1),
  ...subject,
  exit: v.nullable(v.looseObject({ code: maybeAmount, signal: maybeText })),
  complete: v.boolean(),
  ...figures,
  sampling: v.looseObject({
    intervalSeconds: amount,
    ticks: amount,
    missed: amount,
    throttled: amount,
    restedSeconds: v.optional(amount),
    longestGapSeconds: amount,
  }),
  programs: v.optional(v.nullable(v.array(PROGRAM)), null),
  ranks: v.optional(v.nullable(v.array(RANK)), null),
  jobNodes: v.optional(v.nullable(v.array(JOB_NODE)), null),
  findings: v.optional(v.array(v.string()), () => []),
  request: v.looseObject({
    memoryBytes: maybeAmount,
    leastMemoryBytes: v.optional(maybeAmount, null),
    cpus: v.optional(maybeAmount, null),
    timeSeconds: v.optional(maybeAmount, null),
    gpus: v.optional(maybeAmount, null),
    gpuMemoryBytes: v.optional(maybeAmount, null),
    marginBytes: amount,
    guess: v.boolean(),
    peakInDoubt: v.optional(v.boolean()),
    reasons: v.optional(v.array(v.string()), () => []),
  }),
  postMortem: v.nullable(POST_MORTEM),
  outlineBytes: outline,
  notes: v.array(v.string()),
  phases: v.array(PHASE),
});

export const START: v.GenericSchema<unknown, Start> = v.looseObject({
  format: amount,
  subject: v.looseObject(subject),
  intervalSeconds: amount,
  notes: v.array(v.string()),
});

export const END: v.GenericSchema<unknown, End> = v.looseObject({
  segmentCount: amount,
  summary: SUMMARY,
  slices: v.optional(v.array(SLICE), () => []),
});

/** Fills in the defaults, and keeps what the schema does not know. Throws an error that names the first bad field. */
export function checkAs<T>(schema: v.GenericSchema<unknown, T>, value: unknown, within = ""): T {
  const { success, output, issues } = v.safeParse(schema, value, { abortEarly: true });
  if (success) return output;
  const [issue] = issues;
  const field = [within, v.getDotPath(issue)].filter(Boolean).join(".") || "the whole";
  throw new TypeError(issue.input === undefined ? `${field} is missing` : `${field}: ${issue.message}`);
}

/** Does as `checkAs` does, but uses up the phases of `value`, so that a huge summary is never in memory twice. */
export function takeAsSummary(value: { phases?: unknown } | null): Summary {
  const phases: unknown = value?.phases;
  if (!Array.isArray(phases)) return checkAs(SUMMARY, value);
  const summary = checkAs(SUMMARY, { ...value, phases: [] });
  for (const index of phases.keys()) {
    summary.phases.push(checkAs(PHASE, phases[index], `phases.${index}`));
    phases[index] = null;
  }
  return summary;
}

export function parseAs<T>(schema: v.GenericSchema<unknown, T>, json: string): T {
  return checkAs(schema, JSON.parse(json));
}
