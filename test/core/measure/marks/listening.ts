import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { watch } from "../../../../src/api/index.js";
import { scratchFolder } from "../../../harness/fixtures.js";

/** A watch of this process, with a mark socket. `names` ends it. */
export function listening() {
  const markSocket = join(scratchFolder(), "marks");
  const gauge = watch({ pid: process.pid, markSocket });
  onTestFinished(() => gauge.stop().then(() => {}));
  const names = async () => (await gauge.stop()).phases.map((phase) => phase.name);
  return { markSocket, names, env: { JOBGAUGE_SOCKET: markSocket } };
}

/** A connection to a mark socket. Once it has ended, `answer` gives undefined. */
export async function client(path: string) {
  const socket = connect(path).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  return { socket, answer: async () => (await lines.next()).value };
}
