// What the guard tells a job's owner.

import { formatBytes, formatSeconds } from "../../base/units.js";
import { spellRequest } from "../../core/advice/spelling.js";
import type { Loan, Summary } from "../../core/sampling/summary.js";
import type { Notice } from "../mail.js";

type Letter = Pick<Notice, "subject" | "body">;

const OUTCOMES = {
  frozen: [
    "is paused: it is about to run out of memory",
    "It carries on as soon as the node has memory to lend. Its time limit keeps running meanwhile.",
  ],
  resumed: ["is running again", "Nothing was lost."],
  requeued: [
    "was requeued: it ran out of memory",
    "It will start again from the beginning, and will not be requeued again.",
  ],
  released: ["is running again, with no more memory", "If it goes on growing, it will be killed at its limit."],
} as const;

export type WaitOutcome = keyof typeof OUTCOMES;

/** Gives what to show beside the job in the queue, which is nothing once all is well again. */
export function outcomeRemark(outcome: WaitOutcome, reason: string): string | null {
  return outcome === "resumed" ? null : `${outcome} for memory: it ${reason}`;
}

export function outcomeLetter(id: string, host: string, outcome: WaitOutcome, reason: string): Letter {
  const [headline, consequence] = OUTCOMES[outcome];
  return {
    subject: `Job ${id} ${headline}`,
    body: `Job ${id} on ${host} ${headline}.\n\nWhy: it ${reason}.\n\n${consequence}\n`,
  };
}

export function closingLetter(
  id: string,
  summary: Summary,
  { requestedBytes, peakBytes, frozenSeconds }: Loan,
): Letter {
  const { host, memory, oom } = summary;
  const lines = [
    `Job ${id} on ${host} asked for ${formatBytes(requestedBytes)} of memory, and needed ${oom?.kills ? "at least " : ""}${formatBytes(memory.peakNeededBytes)}.`,
    peakBytes > 0 && `The node lent it ${formatBytes(peakBytes)}. There may be none to lend next time.`,
    frozenSeconds > 0 && `It was paused for ${formatSeconds(frozenSeconds)}, waiting for memory.`,
    oom?.kills && "It ran out of memory all the same.",
    `\nNext time, ask for: ${spellRequest(summary)}\n`,
  ];
  return { subject: `Job ${id} should ask for more memory`, body: lines.filter(Boolean).join("\n") };
}
