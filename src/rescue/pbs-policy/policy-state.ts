// The journal's state while a pass works on it: an entry for each job, and the mail that is waiting.
import type { Journal } from "../../base/files/journal.js";
import type { PbsJob } from "../../clients/pbs/server.js";
import { entriesOf } from "../../clients/pbs/size.js";
import { type JobEvent, keyOf, letterAbout } from "./letters.js";
import { type Entry, emptyState, type Letter, type Rescue, type State } from "./records.js";

/** A rescue remembers this many of the mails that it has sent. */
const MOST_TOLD = 16;

export class PolicyState {
  readonly entries: Map<string, Entry>;
  outbox: Letter[];
  failedPasses: number;
  readonly now: () => number;
  readonly #journal: Journal<State>;

  /** Reads the journal, and throws as `Journal.read` does. */
  constructor(journal: Journal<State>, now: () => number) {
    const { jobs, outbox, failedPasses } = journal.read() ?? emptyState();
    this.entries = new Map(jobs.map((entry) => [entry.id, entry]));
    this.outbox = outbox;
    this.failedPasses = failedPasses;
    this.now = now;
    this.#journal = journal;
  }

  /** Puts a letter in the outbox, unless this rescue has had the same one. */
  queueMail(job: PbsJob, rescue: Rescue, event: JobEvent): void {
    const key = keyOf(event);
    if (rescue.told.includes(key)) return;
    rescue.told = [...rescue.told, key].slice(-MOST_TOLD);
    this.outbox.push(letterAbout(job, rescue, event, this.now()));
  }

  save(): void {
    for (const { id, allowed, unraisable, rescue } of this.entries.values()) {
      if (!rescue && !unraisable && entriesOf(allowed).length === 0) this.entries.delete(id);
    }
    this.#journal.write({ failedPasses: this.failedPasses, jobs: [...this.entries.values()], outbox: this.outbox });
  }
}
