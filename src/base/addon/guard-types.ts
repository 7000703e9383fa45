// The interface of the guard's thread. native/core/guard/ has the contracts.

/** The bounds within which the guard's thread may raise one job's limit by itself. Such a raise is a loan. */
export interface Terms {
  requestedBytes: number;
  /** The most that the job's limit may become. */
  ceilingBytes: number;
  /**
   * The job gets a loan when it is this close to its limit. If none can be made, it is short of memory at half this
   * distance.
   */
  marginBytes: number;
  incrementBytes: number;
}

/** Says how to freeze one job: which cgroup, and whether only the steps beneath it. */
export interface Freezer {
  version: 1 | 2;
  dir: string;
  stepsOnly: boolean;
  /** A file that exists from before a freeze until after the thaw. */
  marker: string;
}

export interface GuardedStatus {
  neededBytes: number;
  /** The job's present limit, which includes its loan. */
  limitBytes: number | null;
  lentBytes: number;
  peakLentBytes: number;
  /** How often a loan has ended because the scheduler wrote the limit again. */
  resets: number;
  /** This is false until terms are set, and again once someone else has set a limit other than the requested one. */
  hasTerms: boolean;
  isFrozen: boolean;
  shortage: "none" | "pool-empty" | "at-ceiling";
  /** The error number of the latest write to the cgroup, or 0 if it succeeded. */
  errno: number;
}

export interface NativeGuard {
  /** Starts to guard a cgroup, and returns the id by which the other methods know it. */
  add(memoryDir: string, version: 1 | 2): number;
  /** With `mayHaveLoan`, a limit above the request is a loan from an earlier guard. */
  setTerms(id: number, terms: Terms, mayHaveLoan: boolean): void;
  /** Allows the cgroup to be frozen. A cgroup without a freezer never is. */
  setFreezer(id: number, freezer: Freezer): void;
  /** Lends the cgroup what it can, and thaws it. The cgroup is frozen again if it is still short of memory. */
  thaw(id: number): void;
  /** Thaws the cgroup, and never freezes it again. */
  stopFreezing(id: number): void;
  status(id: number): GuardedStatus;
  /** Returns the ids of the cgroups whose status has changed since the last call. */
  news(): number[];
  /** Stops guarding the cgroup, and returns its loan to the pool. */
  remove(id: number): void;
  setPoolSize(bytes: number): void;
  lentBytes(): number;
  /** Returns the CPU clock of the guard's thread. The agent leaves it out of its CPU budget. */
  cpuClock(): number;
  /** Thaws every cgroup that the guard has frozen. Raised limits stay raised. */
  close(): void;
}
