// The interface of the guard's thread. native/core/guard/ has the contracts.

/** What the thread may do for one job without asking. */
export interface Terms {
  requestedBytes: number;
  /** The most that its limit may become. */
  ceilingBytes: number;
  /** It gets a loan this close to its limit. Without one it is short at half of that. */
  marginBytes: number;
  incrementBytes: number;
}

export interface Freezer {
  version: 1 | 2;
  dir: string;
  stepsOnly: boolean;
  /** A file that exists from before a freeze until after the thaw. */
  marker: string;
}

export interface GuardedStatus {
  neededBytes: number;
  /** With the loan. */
  limitBytes: number | null;
  lentBytes: number;
  peakLentBytes: number;
  /** How often a loan has ended because the scheduler wrote the limit again. */
  resets: number;
  /** False until terms are set, and once someone has set another limit than the requested one. */
  hasTerms: boolean;
  isFrozen: boolean;
  shortage: "none" | "pool-empty" | "at-ceiling";
  /** Of the latest write, or 0. */
  errno: number;
}

export interface NativeGuard {
  /** Returns the ward's id. */
  add(memoryDir: string, version: 1 | 2): number;
  /** With `mayHaveLoan`, a limit above the request is a loan from an earlier guard. */
  setTerms(id: number, terms: Terms, mayHaveLoan: boolean): void;
  /** Only a ward that has one is ever frozen. */
  setFreezer(id: number, freezer: Freezer): void;
  /** Lends what it can first, and freezes it again if it is still short. */
  thaw(id: number): void;
  /** Thaws it for good. */
  stopFreezing(id: number): void;
  status(id: number): GuardedStatus;
  /** The wards whose status has changed since the last call. */
  news(): number[];
  /** Its loan goes back to the pool. */
  remove(id: number): void;
  setPoolSize(bytes: number): void;
  lentBytes(): number;
  cpuClock(): number;
  /** Thaws what it has frozen. Loans stay. */
  close(): void;
}
