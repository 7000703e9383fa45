// A line at the foot of a terminal that says how far a job list has got.
import { addon } from "../../base/addon/load.js";
import { print } from "../../base/command-line/console.js";

const ERASE_LINE = "\r\u001b[K";
const SOONEST_MS = 500;
const LATEST_MS = 5000;

export class ProgressLine {
  readonly #fd: number;
  #timer: NodeJS.Timeout | undefined;
  #shown = "";

  constructor(fd: number) {
    this.#fd = fd;
  }

  /**
   * Keeps the line up to date, if the output is a terminal. The longer `describe` takes, the less often it is called.
   */
  show(describe: () => string): void {
    if (process.env.TERM === "dumb" || !addon().isTerminal(this.#fd)) return;
    const refresh = (): void => {
      const began = performance.now();
      try {
        this.#draw(describe());
      } catch {
        // The error is ignored here, because the run itself will meet it and report it.
      }
      this.#timer = setTimeout(refresh, Math.min(SOONEST_MS + 300 * (performance.now() - began), LATEST_MS));
    };
    refresh();
  }

  /** Whatever `write` prints goes above the line. */
  above(write: () => void): void {
    const text = this.#shown;
    this.#draw("");
    write();
    this.#draw(text);
  }

  remove(): void {
    clearTimeout(this.#timer);
    this.#draw("");
  }

  #draw(text: string): void {
    if (text !== this.#shown) print(this.#fd, ERASE_LINE + text);
    this.#shown = text;
  }
}
