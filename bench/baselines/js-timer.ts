// Samples a cgroup from a JavaScript timer, with its files held open: js-timer FILE...
// The first file is memory.stat.
import { openSync, readSync } from "node:fs";
import { sampleOnTimer } from "./timer-loop.js";

const [stat = -1, ...others] = process.argv.slice(2).map((path) => openSync(path, "r"));
const buffer = Buffer.alloc(8192);
const read = (fd: number): string => buffer.toString("latin1", 0, readSync(fd, buffer, 0, buffer.length, 0));
const field = (text: string, pattern: RegExp): number => Number(pattern.exec(text)?.[1]);
const counters: number[][] = [];

sampleOnTimer(() => {
  for (const [index, fd] of others.entries()) counters[index] = (read(fd).match(/\d+/g) ?? []).map(Number);
  const text = read(stat);
  return field(text, /^(?:total_rss|anon) (\d+)/m) + field(text, /^shmem (\d+)/m);
});
