// The most that a job may ask for, from `qstat -B -f` and `qstat -Q -f`, which Torque and OpenPBS print alike:
//
//   Queue: batch
//       queue_type = Execution
//       resources_max.mem = 4gb
//
// Neither server holds a manager's qalter to these limits, so the caller must.
import { outputOf, type Runner } from "./commands.js";
import type { Maxima } from "./server.js";
import { parseSize, type Sizes, sizesOf } from "./size.js";
import { unexpected } from "./unexpected.js";

/** Returns each one's `resources_max` by its name. Throws REPLY_INVALID, also if the text lists none. */
export function parseMaxima(text: string, kind: "Server" | "Queue", wordBytes: number): Map<string, Sizes> {
  const [, ...blocks] = text.split(new RegExp(`^${kind}: `, "m"));
  if (blocks.length === 0) throw unexpected(`a line that begins with "${kind}:"`, text);
  return new Map(
    blocks.map((block) => {
      const sizes = sizesOf((resource) => {
        const size = new RegExp(`^ +resources_max\\.${resource} = (.*)$`, "m").exec(block)?.[1];
        return size === undefined ? null : parseSize(size.trim(), wordBytes);
      });
      return [block.split("\n", 1).join().trim(), sizes];
    }),
  );
}

export async function readMaxima(run: Runner, wordBytes: number): Promise<Maxima> {
  const [server = {}] = parseMaxima(await outputOf(run, "qstat", "-B", "-f"), "Server", wordBytes).values();
  return { server, queues: parseMaxima(await outputOf(run, "qstat", "-Q", "-f"), "Queue", wordBytes) };
}
