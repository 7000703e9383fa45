// `jobgauge/pbs`. All of it must keep working in every later release.

import {
  BOOLEAN,
  FUNCTION,
  OBJECT,
  type Optional,
  oneOf,
  orNull,
  PATH,
  type Rule,
  settled,
  textThat,
  wholeNumber,
} from "../base/settings/check-options.js";
import { isDomain, isMailbox } from "../clients/mail/address.js";
import { parseSmtpServer } from "../clients/mail/send.js";
import { DEFAULT_PBS_SETTINGS, type PbsSettings } from "../clients/pbs/commands.js";
import { POLICIES } from "../rescue/decide.js";
import { DEFAULT_MAIL_SETTINGS, type MailSettings, makeNotifier } from "../rescue/mail.js";
import type { Outcome } from "../rescue/pbs-policy/outcome.js";
import { MemoryPolicy } from "../rescue/pbs-policy/policy.js";
import { DEFAULT_POLICY_SETTINGS, type PolicySettings, RANGES } from "../rescue/pbs-policy/settings.js";
import { SAMPLING_RULES } from "./sampling-rules.js";

export type { Outcome };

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

const RULES: Record<keyof MemoryPolicyOptions, Rule> = {
  incrementBytes: within("incrementBytes"),
  ceilingBytes: orNull(within("ceilingBytes")),
  policy: oneOf(POLICIES),
  maxWaitMs: within("maxWaitMs"),
  resumeOthers: BOOLEAN,
  dryRun: BOOLEAN,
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
  smtp: orNull(textThat("a server such as localhost:25", (text) => parseSmtpServer(text) !== null)),
  smtpUser: orNull(textThat("a name", (text) => text !== "")),
  smtpPasswordFile: orNull(PATH),
  sendmail: orNull(PATH),
  from: orNull(textThat("one address", isMailbox)),
  admin: orNull(textThat("one address", isMailbox)),
  finger: { expected: "a path, or false", accepts: (value) => value === false || PATH.accepts(value) },
  domain: orNull(textThat("a domain", isDomain)),
  timeoutMs: within("timeoutMs"),
};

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
