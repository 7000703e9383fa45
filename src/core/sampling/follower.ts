import type { SampleBatch, Samples } from "../../base/addon/batch-types.js";
import type { PostMortem, Sampling, Subject } from "./summary.js";

/** What is known about a measurement at its first reading. */
export interface Opening {
  subject: Subject;
  intervalSeconds: number;
  notes: string[];
}

export interface Update extends Omit<SampleBatch, "incident"> {
  /** Comes with the first OOM kill and, until then, with each step closer to the limit. */
  postMortem: PostMortem | null;
  /** The last seconds at full rate, with a post-mortem and at the end. It is good only during the call. */
  detail: Samples | null;
  sampling(): Sampling;
}

/** Keeps up with a measurement as it goes, as a recording does. It must not throw. */
export interface Follower {
  /** Whether it is enough to hear of a new peak within a second, and of all else when the run is a tenth older. */
  readonly isPatient?: boolean;
  /** The memory that it will take once sampling has ended, beyond what it holds until then. */
  readonly endingBytes?: number;
  /** This is called at the start, and again when more becomes known of the subject. */
  begin(opening: Opening): void;
  add(update: Update): void;
}
