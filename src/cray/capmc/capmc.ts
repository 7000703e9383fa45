// Asking capmc. Its exit status says only that a request was delivered: the verdict is in the reply.
//
//   {"e": 52, "err_msg": "Invalid exchange", "nids": [{"nid": 13, "e": 52, "err_msg": "Invalid exchange"}]}
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import * as v from "valibot";
import { JobgaugeError } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";
import { type ProgramResult, programFailure, tryProgram } from "../../base/program.js";
import { MiB } from "../../base/units.js";
import type { CapmcSettings } from "../settings.js";
import { distinct, formatNids, noNids } from "./nids.js";
import { failEach, type NidError, without } from "./outcome.js";

const CRAYS_OWN = "/opt/cray/capmc/default/bin/capmc";
/** Linux passes no argument over 128 KiB. */
const MAX_LIST_LENGTH = 120_000;
/** capmc says one of these while its server is restarting. */
const TRANSIENT = /Could not lookup|Internal server error/i;
/** With these error codes, a bad nid may have spoilt the request, and then nothing was done for the others. */
const REFUSED_WHOLE = new Set([22, 400]);
/** An EX gives one of those codes with this message too, where no nid is at fault. */
const NO_DATA = /no data/i;
/** An EX lists the nids at fault in its message, as in "nids not found: [9 12]" or "invalid nids: [9]". */
const BAD_NIDS = /nids[^:]*: \[([\d ,]+)\]/;
/** A query that is refused without naming a nid is asked again in this many parts, side by side. */
const PARTS = 4;
/** The search for bad nids makes at most this many more calls, which is enough for one among a million. */
const MAX_SEARCH_CALLS = 40;

export interface Capmc {
  run(args: string[]): Promise<ProgramResult>;
  tries: number;
  /** In a dry run, queries are made, and changes only logged. */
  dryRun?: boolean | undefined;
  signal?: AbortSignal | undefined;
  /** This function is told of each call, and of what capmc says on its standard error. */
  log?: ((line: string) => void) | undefined;
  /** This function is told of each change that a dry run leaves out. By default, `log` is. */
  onDryRun?: ((line: string) => void) | undefined;
}

const Verdict = { e: v.nullish(v.number(), 0), err_msg: v.nullish(v.string(), "") };
const Reply = v.looseObject({
  ...Verdict,
  e: v.number(),
  nids: v.nullish(v.array(v.looseObject({ ...Verdict, nid: v.number() })), []),
});
type Reply = v.InferOutput<typeof Reply>;

export function capmcRunner(
  { program, timeoutMs }: Pick<CapmcSettings, "program" | "timeoutMs">,
  signal?: AbortSignal,
): Capmc["run"] {
  const file = program ?? (existsSync(CRAYS_OWN) ? CRAYS_OWN : "capmc");
  return (args) => tryProgram(file, args, { timeoutMs, maxOutputBytes: 64 * MiB, signal });
}

/** Waits for `ms`. Throws ABORT_ERR if the signal is aborted meanwhile. */
export function pause({ signal }: Capmc, ms: number): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch((cause: unknown) => {
    throw new JobgaugeError("ABORT_ERR", "the wait was aborted", { cause });
  });
}

function isFailure({ e, err_msg }: { e: number; err_msg: string }): boolean {
  return e !== 0 || (err_msg !== "" && err_msg !== "Success");
}

/** Gives the reply as `schema` reads it. Throws REPLY_INVALID. */
export function checkReply<T>(applet: string, schema: v.GenericSchema<unknown, T>, reply: unknown): T {
  const { success, output, issues } = v.safeParse(schema, reply, { abortEarly: true });
  if (success) return output;
  const problem = abbreviated(`${v.getDotPath(issues[0]) ?? "the reply"}: ${issues[0].message}`, 200);
  throw new JobgaugeError("REPLY_INVALID", `cannot understand capmc ${applet}: ${problem}`);
}

function replyIn(result: ProgramResult, args: string[]): Reply {
  const [applet = ""] = args;
  let reply: Reply;
  try {
    reply = checkReply(applet, Reply, JSON.parse(result.stdout));
  } catch (cause) {
    if (result.status !== 0) throw programFailure("capmc", args, result);
    if (cause instanceof JobgaugeError) throw cause;
    const found = abbreviated(result.stdout.trim() || result.stderr.trim(), 200);
    throw new JobgaugeError("REPLY_INVALID", `expected JSON from capmc ${applet}, but got "${found}"`, { cause });
  }
  if (result.status !== 0 && !isFailure(reply)) throw programFailure("capmc", args, result);
  return reply;
}

function errorsIn(reply: Reply): NidError[] {
  const unknown = BAD_NIDS.exec(reply.err_msg)?.[1]?.match(/\d+/g) ?? [];
  return [
    ...unknown.map((nid) => ({ nid: Number(nid), code: reply.e, message: "no such nid" })),
    ...reply.nids
      .filter(isFailure)
      .map(({ nid, e, err_msg }) => ({ nid, code: e, message: abbreviated(err_msg || "it failed", 200) })),
  ];
}

function refusal(applet: string, { e, err_msg }: Reply): JobgaugeError {
  return new JobgaugeError("REQUEST_REFUSED", `capmc ${applet} failed: ${abbreviated(err_msg, 200)} (e=${e})`);
}

async function call(capmc: Capmc, args: string[], nids: Set<number>): Promise<{ reply: Reply; errors: NidError[] }> {
  const { default: retry } = await import("p-retry");
  const attempt = async (): Promise<{ reply: Reply; errors: NidError[] }> => {
    // A capmc that is started only to be killed may still get its request through.
    if (capmc.signal?.aborted) {
      throw new JobgaugeError("ABORT_ERR", `capmc ${args[0]} was aborted`, { cause: capmc.signal.reason });
    }
    capmc.log?.(abbreviated(`capmc ${args.join(" ")}`, 300));
    const result = await capmc.run(args);
    if (result.stderr.trim()) capmc.log?.(`capmc said: ${abbreviated(result.stderr.trim(), 300)}`);
    const reply = replyIn(result, args);
    const errors = errorsIn(reply).filter(({ nid }) => nids.has(nid));
    if (errors.length === 0 && TRANSIENT.test(reply.err_msg)) throw refusal(args[0] ?? "", reply);
    return { reply, errors };
  };
  return retry(attempt, {
    retries: capmc.tries - 1,
    minTimeout: 250,
    maxTimeout: 5000,
    shouldRetry: ({ error }) => TRANSIENT.test(error.message),
  });
}

interface Answers {
  replies: Reply[];
  errors: NidError[];
}

interface Request {
  applet: string;
  options: string[];
  /** Whether it changes nothing, so that it is safe to make again in parts. */
  isQuery: boolean;
  /** How many more calls may be spent on getting round bad nids. */
  spareCalls: number;
}

function joined(parts: Answers[]): Answers {
  return { replies: parts.flatMap(({ replies }) => replies), errors: parts.flatMap(({ errors }) => errors) };
}

function split(nids: number[], count: number): number[][] {
  const size = Math.ceil(nids.length / count);
  return Array.from({ length: Math.ceil(nids.length / size) }, (_, at) => nids.slice(at * size, (at + 1) * size));
}

/** Makes the request for these nids. If some of them spoil it, it is made again for the others. */
async function send(capmc: Capmc, request: Request, nids: number[]): Promise<Answers> {
  const list = formatNids(nids);
  if (list.length > MAX_LIST_LENGTH) {
    const halves: Answers[] = [];
    for (const half of split(nids, 2)) halves.push(await send(capmc, request, half));
    return joined(halves);
  }

  const { applet, options, isQuery } = request;
  const { reply, errors } = await call(capmc, [applet, "--nids", list, ...options], new Set(nids));
  const rest = without(nids, errors);
  const isNamed = errors.length > 0;
  if (!isFailure(reply) || rest.length === 0 || (isNamed && !REFUSED_WHOLE.has(reply.e))) {
    return { replies: [reply], errors };
  }
  const parts = isNamed ? [rest] : split(rest, PARTS);
  const canRetry =
    isNamed || (isQuery && parts.length > 1 && REFUSED_WHOLE.has(reply.e) && !NO_DATA.test(reply.err_msg));
  if (!canRetry || request.spareCalls < parts.length) throw refusal(applet, reply);
  request.spareCalls -= parts.length;
  const again = joined(await Promise.all(parts.map((part) => send(capmc, request, part).catch(failEach(part)))));
  if (!isNamed && again.replies.length === 0) throw refusal(applet, reply);
  return { replies: again.replies, errors: [...errors, ...again.errors] };
}

/**
 * Makes a query, in several calls if the list is too long for one or a bad nid spoilt it. Throws when it fails for
 * every nid alike: REQUEST_REFUSED, REPLY_INVALID, or as `tryProgram` does.
 */
export async function ask(capmc: Capmc, applet: string, nids: number[]): Promise<Answers> {
  if (nids.length === 0) throw noNids();
  return send(capmc, { applet, options: [], isQuery: true, spareCalls: MAX_SEARCH_CALLS }, distinct(nids));
}

/** Makes a request that changes something, and throws as `ask` does. A dry run only logs it. */
export async function tell(capmc: Capmc, applet: string, nids: number[], options: string[] = []): Promise<Answers> {
  if (nids.length === 0) throw noNids();
  if (!capmc.dryRun) return send(capmc, { applet, options, isQuery: false, spareCalls: 2 }, distinct(nids));
  (capmc.onDryRun ?? capmc.log)?.(["would run: capmc", applet, "--nids", formatNids(nids), ...options].join(" "));
  return { replies: [], errors: [] };
}
