// Reading an agent from outside, for tests and benchmarks. It shares no code with the product.
import { get, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";

/** Values by series, as in `jobgauge_job_running{jobid="1"}`. */
export function parseMetrics(text: string): Map<string, number> {
  const lines = text.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
  const values = new Map(
    lines.map((line) => [line.slice(0, line.lastIndexOf(" ")), Number(line.slice(line.lastIndexOf(" ")))]),
  );
  if (values.size !== lines.length) throw new Error("a series is given twice");
  return values;
}

export async function scrape(url: string): Promise<Map<string, number>> {
  // Not `fetch`, which is slow to start in an emulated guest.
  const response = await new Promise<IncomingMessage>((resolve, reject) => get(url, resolve).on("error", reject));
  return parseMetrics(await text(response));
}

export function jobMetrics(name: string, id: number | string): string {
  return `jobgauge_job_${name}{jobid="${id}"}`;
}

/** From what the agent logs when it has started. */
export function urlIn(log: string): string | undefined {
  return /serving (http:\S+),/.exec(log)?.[1];
}

/** A command that prints the whole answer, and that any user can run. One more word is sent as a header. */
export function scrapeCommand(url: string): string[] {
  const { hostname, port, pathname } = new URL(url);
  const request = `printf 'GET ${pathname} HTTP/1.0\\r\\n%s\\r\\n\\r\\n' "\${1:-Accept: */*}"`;
  return ["bash", "--norc", "-pec", `exec 3<>/dev/tcp/${hostname}/${port}; ${request} >&3; cat <&3`, "bash"];
}
