// Mail waits in the journal until it has been handed over, so neither a crash nor a relay that is down loses it.
import { countOf } from "../../base/units.js";
import type { Notifier } from "../mail.js";
import type { PolicyState } from "./policy-state.js";

const MOST_LETTERS = 1000;
const OLDEST_MS = 86_400_000;
/**
 * After this many failures, or this long, the rest of the mail waits for the next pass, so that mail never holds up the
 * jobs for long.
 */
const MOST_FAILURES = 2;
const LONGEST_MS = 60_000;

export async function deliver(
  state: PolicyState,
  notify: Notifier,
  warn: (line: string) => void,
  signal?: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + LONGEST_MS;
  let failures = 0;
  for (let left = state.outbox.length; left > 0; left--) {
    const [letter] = state.outbox;
    if (!letter || failures >= MOST_FAILURES || performance.now() > deadline || signal?.aborted) break;
    const delivery = await notify(letter);
    state.outbox.shift();
    if (delivery === "sent") state.save();
    if (delivery !== "failed") continue;
    failures++;
    // The failed letter moves to the back, together with that user's later mail so that it stays in order.
    const isTheirs = ({ user }: typeof letter): boolean => user === letter.user;
    state.outbox = [...state.outbox.filter((other) => !isTheirs(other)), letter, ...state.outbox.filter(isTheirs)];
  }
  const kept = state.outbox.filter(({ writtenMs }) => state.now() - writtenMs < OLDEST_MS).slice(-MOST_LETTERS);
  if (kept.length < state.outbox.length) warn(`gave up on ${countOf(state.outbox.length - kept.length, "mail")}`);
  state.outbox = kept;
}
