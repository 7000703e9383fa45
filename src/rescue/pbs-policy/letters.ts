// The mail about a job. It is written after the event, and says only what is known to have happened.
import { abbreviated } from "../../base/printable.js";
import { formatBytes, MiB } from "../../base/units.js";
import type { PbsJob } from "../../clients/pbs/server.js";
import { entriesOf, type Sizes, sizesOf } from "../../clients/pbs/size.js";
import type { Letter, Rescue } from "./records.js";

const WORDING = {
  waiting: ["is waiting for memory", "It stays suspended until there is room for it."],
  resumed: ["was resumed", "It has been resumed, and has lost no work."],
  released: [
    "is being resumed",
    "PBS has been told to resume it, and will when its scheduler can. It has lost no work.",
  ],
  running: ["is running again", "It is running again, and has lost no work."],
  requeued: ["was requeued", "It has been requeued, and will start again from the beginning."],
  "wait-over": [
    "needs attention: its wait is over",
    "It is still suspended, and will be resumed if room appears. An admin can make room for it, or delete it.",
  ],
  ceiling: [
    "needs attention: it has reached the ceiling",
    "It will be given no more. An admin can raise its request and resume it, or delete it.",
  ],
  failed: ["could not be rescued", "A command failed, and will be tried again."],
} as const;

/** Something that has happened to a job, and that its owner is told of. */
export interface JobEvent {
  kind: keyof typeof WORDING;
  /** The job's request as it now stands, for each resource that has been raised. */
  raised?: Sizes;
  /** What the job may use though its request has not changed. */
  allowed?: Sizes;
  /** The reason of the decision, or the error. */
  detail?: string;
}

function listed(sizes: Sizes): string {
  return entriesOf(sizes)
    .map(([resource, bytes]) => `${formatBytes(bytes)} of ${resource}`)
    .join(" and ");
}

/** Returns a key that is the same for two events if a mail about the second would say nothing new. */
export function keyOf({ kind, raised = {}, allowed = {} }: JobEvent): string {
  return [kind, ...Object.values(raised), ...Object.values(allowed)].join(" ");
}

export function letterAbout(
  job: PbsJob,
  rescue: Pick<Rescue, "requested" | "used" | "wanted">,
  event: JobEvent,
  nowMs: number,
): Letter {
  const [headline, sentence] = WORDING[event.kind];
  const [raised, allowed] = [listed(event.raised ?? {}), listed(event.allowed ?? {})];
  const used = listed(sizesOf((resource) => rescue.requested[resource] && rescue.used[resource]));
  const advice = entriesOf(rescue.wanted).map(([resource, bytes]) => `${resource}=${Math.ceil(bytes / MiB)}mb`);
  const paragraphs = [
    `Job ${job.id} (${abbreviated(job.name, 80)}) was suspended.` +
      (used && ` It had asked for ${listed(rescue.requested)}, and used ${used}.`),
    [
      raised && `Its request has been raised to ${raised}.`,
      allowed && `It may now use ${allowed}, though its request is unchanged.`,
      sentence,
    ]
      .filter(Boolean)
      .join(" "),
    event.detail && `Detail: ${event.detail}`,
    advice.length > 0 && `Next time, ask for at least ${advice.join(" and ")} in all.`,
  ];
  return {
    writtenMs: nowMs,
    user: job.owner,
    addresses: job.mailUsers,
    subject: `Job ${job.id} ${headline}`,
    body: `${paragraphs.filter(Boolean).join("\n\n")}\n`,
  };
}
