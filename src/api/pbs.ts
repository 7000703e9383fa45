// `jobgauge/pbs`. All of it must keep working in every later release.
import { POLICIES } from "../policy/decide.js";
import { DEFAULT_MAIL_SETTINGS, type MailSettings, makeNotifier } from "../policy/notify.js";
import type { Outcome } from "../policy/pbs/outcome.js";
import { MemoryPolicy } from "../policy/pbs/policy.js";
import { DEFAULT_POLICY_SETTINGS, type PolicySettings, RANGES } from "../policy/pbs/settings.js";
import { isDomain, isMailbox } from "../systems/mail/address.js";
import { parseSmtpServer } from "../systems/mail/send.js";
import { DEFAULT_PBS_SETTINGS, type PbsSettings } from "../systems/pbs/commands.js";
import {
  checkOptions,
  FUNCTION,
  isText,
  OBJECT,
  PATH,
  type Rule,
  SAMPLING_RULES,
  wholeNumber,
} from "./check-options.js";

export type { Outcome };

type Optional<Settings> = { [Name in keyof Settings]?: Settings[Name] | undefined };

export type MemoryPolicyOptions = Optional<
  PolicySettings & {
    pbs: Optional<PbsSettings>;
    /** By default none is sent. */
    mail: Optional<MailSettings>;
    /** Gets each warning as a line. By default they go nowhere. */
    log: (line: string) => void;
    /** Once it is aborted, the jobs that have not been begun are skipped. */
    signal: AbortSignal;
  }
>;

function within(name: keyof typeof RANGES): Rule {
  const [least, most] = RANGES[name];
  return wholeNumber(least, most, `a whole number from ${least} to ${most}`);
}

function orNull({ expected, accepts }: Rule): Rule {
  return { expected: `${expected}, or null`, accepts: (value) => value === null || accepts(value) };
}

function textOrNull(expected: string, accepts: (text: string) => boolean): Rule {
  return orNull({ expected, accepts: (value) => isText(value) && accepts(value) });
}

const SWITCH: Rule = { expected: "true or false", accepts: (value) => typeof value === "boolean" };

const RULES: Record<keyof MemoryPolicyOptions, Rule> = {
  incrementBytes: within("incrementBytes"),
  ceilingBytes: orNull(within("ceilingBytes")),
  policy: { expected: POLICIES.join(" or "), accepts: (value) => POLICIES.some((policy) => policy === value) },
  maxWaitMs: within("maxWaitMs"),
  resumeOthers: SWITCH,
  dryRun: SWITCH,
  stateDir: PATH,
  pbs: OBJECT,
  mail: OBJECT,
  log: FUNCTION,
  signal: SAMPLING_RULES.signal,
};

const PBS_RULES: Record<keyof PbsSettings, Rule> = {
  binDir: orNull(PATH),
  diagnose: orNull(PATH),
  timeoutMs: within("timeoutMs"),
};

const MAIL_RULES: Record<keyof MailSettings, Rule> = {
  smtp: textOrNull("a server such as localhost:25", (text) => parseSmtpServer(text) !== null),
  smtpUser: textOrNull("a name", (text) => text !== ""),
  smtpPasswordFile: orNull(PATH),
  sendmail: orNull(PATH),
  from: textOrNull("one address", isMailbox),
  admin: textOrNull("one address", isMailbox),
  finger: { expected: "a path, or false", accepts: (value) => value === false || PATH.accepts(value) },
  domain: textOrNull("a domain", isDomain),
  timeoutMs: within("timeoutMs"),
};

function settled<Settings extends object>(options: object, rules: Record<string, Rule>, defaults: Settings): Settings {
  checkOptions(options, rules);
  return { ...defaults, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) };
}

/** Makes one pass of `jobgauge pbs memory-policy`, and gives what became of each suspended job. */
export async function applyMemoryPolicy(options: MemoryPolicyOptions = {}): Promise<Outcome[]> {
  const settings = settled(options, RULES, DEFAULT_POLICY_SETTINGS);
  const pbs = settled(options.pbs ?? {}, PBS_RULES, DEFAULT_PBS_SETTINGS);
  const mail = settled(options.mail ?? {}, MAIL_RULES, DEFAULT_MAIL_SETTINGS);
  const outcomes: Outcome[] = [];
  const warn = options.log ?? (() => {});
  const policy = await MemoryPolicy.open(settings, pbs, makeNotifier(mail, warn), {
    report: (outcome) => outcomes.push(outcome),
    warn,
    trace: () => {},
  });
  try {
    await policy.pass(options.signal);
    return outcomes;
  } finally {
    policy.close();
  }
}
