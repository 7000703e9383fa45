// Finding a run's jobs on the hub, and taking them off it.
import { JobgaugeError } from "../../base/errors.js";
import { countOf } from "../../base/units.js";
import type { Attempts } from "../folder/attempts.js";
import type { Hub } from "../hub/hub.js";
import type { ListedJob } from "../hub/listings.js";

const ROUNDS = 5;

/** Lists the run's attempts that are on the hub. An attempt can be there more than once. */
export async function listAttempts(hub: Hub, attempts: Attempts): Promise<(ListedJob & { attempt: string })[]> {
  return (await hub.jobs()).flatMap((job) => {
    const attempt = attempts.attemptIn(job.command);
    return attempt === null ? [] : [{ ...job, attempt }];
  });
}

/**
 * Removes the chosen attempts, and returns once the hub lists none of them. Their processes may live a little longer.
 */
export async function withdraw(hub: Hub, attempts: Attempts, chosen: (attempt: string) => boolean): Promise<void> {
  for (let round = 0; ; round++) {
    const listed = (await listAttempts(hub, attempts)).filter(({ attempt }) => chosen(attempt));
    if (listed.length === 0) return;
    if (round === ROUNDS) {
      const message = `the hub still lists ${countOf(listed.length, "job")} that it was asked ${ROUNDS} times to remove`;
      throw new JobgaugeError("SERVICE_DOWN", message);
    }
    // Queued jobs are removed first, or they would start in the place of the running ones.
    await hub.remove(
      listed.toSorted((a, b) => Number(a.host !== null) - Number(b.host !== null)).map((job) => job.hubId),
    );
  }
}
