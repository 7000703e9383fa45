// `jobgauge/pbs`. All of it must keep working in every later release.

import { FUNCTION, OBJECT, SIGNAL } from "../base/settings/check-options.js";
import { type Optional, settingsFromOptions } from "../base/settings/setting.js";
import { PBS_SETTINGS, type PbsSettings } from "../clients/pbs/settings.js";
import { makeNotifier, withHostSendmail } from "../rescue/mail.js";
import { MAIL_SETTINGS, type MailSettings } from "../rescue/mail-settings.js";
import type { Outcome } from "../rescue/pbs-policy/outcome.js";
import { MemoryPolicy } from "../rescue/pbs-policy/policy.js";
import { POLICY_SETTINGS, type PolicySettings } from "../rescue/pbs-policy/settings.js";

export type { Outcome };

export type MemoryPolicyOptions = Optional<
  PolicySettings & {
    pbs: Optional<PbsSettings>;
    /** By default, mail goes through the host's sendmail. `{ sendmail: false }` sends none. */
    mail: Optional<MailSettings>;
    /** This function gets each warning as a line. By default, warnings go nowhere. */
    log: (line: string) => void;
    /** Once this signal is aborted, the jobs that have not been begun are skipped. */
    signal: AbortSignal;
  }
>;

const RULES = { pbs: OBJECT, mail: OBJECT, log: FUNCTION, signal: SIGNAL };

/** Makes one pass of `jobgauge pbs memory-policy`, and gives what became of each suspended job. */
export async function applyMemoryPolicy(options: MemoryPolicyOptions = {}): Promise<Outcome[]> {
  const settings = settingsFromOptions(options, POLICY_SETTINGS, RULES);
  const pbs = settingsFromOptions(options.pbs ?? {}, PBS_SETTINGS);
  const mail = settingsFromOptions(options.mail ?? {}, MAIL_SETTINGS);
  const outcomes: Outcome[] = [];
  const warn = options.log ?? (() => {});
  const policy = await MemoryPolicy.open(settings, pbs, makeNotifier(withHostSendmail(mail, warn), warn), {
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
