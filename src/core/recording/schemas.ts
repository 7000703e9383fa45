// The shapes of the JSON that is read back. Fields and values that a later version adds are let through.
import * as v from "valibot";
import type { Figures, PostMortem, Subject, Summary } from "../sampling/summary.js";
import type { End, Start } from "./blocks.js";

const amount = v.pipe(v.number(), v.minValue(0), v.finite());
const maybeAmount = v.nullable(amount);
const maybeText = v.nullable(v.string());
const outline = v.pipe(v.array(amount), v.maxLength(1024));

/** One of a list of words that may grow. */
function word<T extends string>(): v.GenericSchema<T> {
  return v.custom<T>((value) => typeof value === "string", "Expected a string");
}

const subject = {
  command: v.nullable(v.array(v.string())),
  watched: v.nullable(
    v.union([v.object({ cgroup: v.string() }), v.object({ pid: amount }), v.object({ job: v.string() })]),
  ),
  host: v.string(),
  startedAt: v.pipe(
    v.string(),
    v.check((text) => !Number.isNaN(Date.parse(text)), "Expected a date and time"),
  ),
  job: v.nullable(
    v.object({
      scheduler: word<NonNullable<Subject["job"]>["scheduler"]>(),
      id: v.string(),
      user: maybeText,
      uid: v.optional(maybeAmount),
      requestedBytes: v.optional(maybeAmount),
      loan: v.optional(v.object({ requestedBytes: amount, peakBytes: amount, frozenSeconds: amount })),
    }),
  ),
  source: v.object({ kind: word<Subject["source"]["kind"]>(), scope: word<Subject["source"]["scope"]>() }),
  cpus: maybeAmount,
} satisfies Record<keyof Subject, v.GenericSchema>;

const figures = {
  wallSeconds: amount,
  cpu: v.object({ userSeconds: maybeAmount, systemSeconds: maybeAmount }),
  memory: v.object({
    peakNeededBytes: amount,
    peakChargedBytes: maybeAmount,
    chargedExact: v.boolean(),
    startNeededBytes: amount,
    overheadBytes: amount,
    limited: v.nullable(v.boolean()),
    limitBytes: maybeAmount,
  }),
  majorFaults: maybeAmount,
  io: v.object({ readBytes: maybeAmount, writeBytes: maybeAmount }),
  energy: v.nullable(
    v.object({
      joules: amount,
      partial: v.boolean(),
      sources: v.array(v.object({ kind: v.string(), joules: amount, share: amount })),
    }),
  ),
  oom: v.nullable(v.object({ kills: amount, phase: maybeText, limitBytes: maybeAmount })),
} satisfies Record<keyof Figures, v.GenericSchema>;

export const POST_MORTEM: v.GenericSchema<PostMortem> = v.object({
  cause: word<PostMortem["cause"]>(),
  atSeconds: amount,
  phase: maybeText,
  limit: v.nullable(v.object({ bytes: amount, cgroup: maybeText, owner: maybeText })),
  memory: v.object({ heapBytes: amount, sharedBytes: amount, kernelBytes: amount, swappedBytes: amount }),
  growth: v.nullable(v.object({ bytesPerSecond: amount, overSeconds: amount })),
  before: v.object({ wallSeconds: amount, outlineBytes: outline }),
  processes: v.nullable(
    v.object({
      atSeconds: amount,
      largest: v.array(v.object({ pid: amount, name: v.string(), residentBytes: amount })),
    }),
  ),
});

export const SUMMARY: v.GenericSchema<Summary> = v.object({
  schema: v.literal(1),
  ...subject,
  ...figures,
  exit: v.nullable(v.object({ code: maybeAmount, signal: maybeText })),
  complete: v.boolean(),
  sampling: v.object({
    intervalSeconds: amount,
    ticks: amount,
    missed: amount,
    throttled: amount,
    longestGapSeconds: amount,
  }),
  request: v.object({ memoryBytes: amount, marginBytes: amount, guess: v.boolean() }),
  postMortem: v.nullable(POST_MORTEM),
  outlineBytes: outline,
  notes: v.array(v.string()),
  phases: v.array(v.object({ id: amount, name: v.string(), startSeconds: amount, ...figures })),
});

export const START: v.GenericSchema<Start> = v.object({
  format: amount,
  subject: v.object(subject),
  intervalSeconds: amount,
  notes: v.array(v.string()),
});

export const END: v.GenericSchema<End> = v.object({ segmentCount: amount, summary: SUMMARY });

/** Returns `value` as it is, with what the schema does not know. Throws an error that names the first bad field. */
export function checkAs<T>(schema: v.GenericSchema<T>, value: unknown): T {
  if (v.is(schema, value)) return value;
  const [issue] = v.safeParse(schema, value, { abortEarly: true }).issues ?? [];
  const field = (issue && v.getDotPath(issue)) ?? "the whole";
  throw new TypeError(issue?.input === undefined ? `${field} is missing` : `${field}: ${issue.message}`);
}

export function parseAs<T>(schema: v.GenericSchema<T>, json: string): T {
  return checkAs(schema, JSON.parse(json));
}
