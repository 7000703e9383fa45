import type { Retention } from "./retention.js";

const LONGEST_PERIOD_MS = 3_600_000;
const RETRY_MS = 2000;

/** Applies the retention, now and from time to time. Going through a day's folder can take minutes, so no write waits for it. */
export class Janitor {
  readonly #retention: Retention;
  readonly #periodMs: number;
  readonly #onError: (error: unknown) => void;
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #state: "idle" | "busy" | "failing" = "idle";

  constructor(retention: Retention, maxAgeMs: number, onError: (error: unknown) => void) {
    this.#retention = retention;
    this.#periodMs = Math.min(Math.max(maxAgeMs / 10, 1000), LONGEST_PERIOD_MS);
    this.#onError = onError;
    this.tidy();
  }

  /** Without waiting for its timer. */
  tidy(): void {
    if (this.#state === "idle" && !this.#stopping.signal.aborted) this.#start();
  }

  /** Settles after the step that it is in. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await this.#running;
  }

  #start(): void {
    this.#running = this.#run();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    clearTimeout(this.#timer);
    this.#state = "busy";
    try {
      await this.#retention.measure(signal);
      await this.#retention.prune(Date.now(), signal);
      this.#state = "idle";
    } catch (error) {
      this.#state = "failing";
      if (!signal.aborted) this.#onError(error);
    }
    if (signal.aborted) return;
    const isUnfinished = this.#state === "failing" || this.#retention.isOverSize;
    this.#timer = setTimeout(() => this.#start(), isUnfinished ? RETRY_MS : this.#periodMs).unref();
  }
}
