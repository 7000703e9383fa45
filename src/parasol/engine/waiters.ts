/** Callers who are waiting for something, served in the order in which they came. */
export class Waiters {
  readonly #waiting = new Set<() => void>();

  /** Settles with the first value that `probe` gives or throws, or with undefined when the time is up. */
  until<T>(probe: () => T | undefined, timeoutMs = Infinity): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      const leave = (settle: () => void): void => {
        clearTimeout(timer);
        this.#waiting.delete(check);
        settle();
      };
      const check = (): void => {
        try {
          const value = probe();
          if (value !== undefined) leave(() => resolve(value));
        } catch (error) {
          leave(() => reject(error));
        }
      };
      this.#waiting.add(check);
      if (timeoutMs !== Infinity) timer = setTimeout(() => leave(() => resolve(undefined)), timeoutMs);
      check();
    });
  }

  /** Runs every waiting caller's probe again. Call this when anything has changed. */
  check(): void {
    for (const check of this.#waiting) check();
  }
}
