import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { spikePath } from "../../base/package-files.js";
import { MiB } from "../../base/units.js";

export interface SpikePlan {
  sizeBytes: number;
  /** How long it stays at its full size. */
  holdMs: number;
  /** The pause before it. */
  restMs: number;
  /** Huge pages make it grow several times faster, and so make it harder to catch. */
  hugePages: boolean;
}

/** A spike's times are on the monotonic clock, from when it began to grow until it had been freed. */
export interface Spike extends SpikePlan {
  beganSeconds: number;
  endedSeconds: number;
}

/** A process that makes memory spikes to order (native/tools/spike.cpp). */
export class Spiker {
  readonly pid: number;
  readonly #process: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string, undefined>;

  static async start(): Promise<Spiker> {
    const child = spawn(spikePath, [], { stdio: ["pipe", "pipe", "inherit"] });
    await once(child, "spawn");
    return new Spiker(child);
  }

  private constructor(child: ChildProcessByStdio<Writable, Readable, null>) {
    this.pid = child.pid ?? 0;
    this.#process = child;
    this.#lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    // The child's death shows as the end of its output.
    child.stdin.on("error", () => {});
  }

  /** The child answers once all the spikes are over, so that this process has nothing to do meanwhile. */
  async make(plans: SpikePlan[]): Promise<Spike[]> {
    const orders = plans.map(({ sizeBytes, holdMs, restMs, hugePages }) =>
      [sizeBytes / MiB, holdMs * 1000, restMs * 1000, hugePages ? 1 : 0].map(Math.round).join(" "),
    );
    this.#process.stdin.write(`${orders.join("\n")}\n\n`);
    const spikes: Spike[] = [];
    for (const plan of plans) {
      const { value: line } = await this.#lines.next();
      if (line === undefined) throw new Error("the workload died; there may be too little memory for its spikes");
      const [began = 0, ended = 0] = line.split(" ").map(Number);
      spikes.push({ ...plan, beganSeconds: began / 1e9, endedSeconds: ended / 1e9 });
    }
    return spikes;
  }

  async close(): Promise<void> {
    if (this.#process.kill("SIGKILL")) await once(this.#process, "exit");
  }
}
