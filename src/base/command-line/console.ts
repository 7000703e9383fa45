// Standard output and error, written through their descriptors. Touching `process.stdout` would make a
// pipe non-blocking for everyone who shares it, the measured command included.
import { writeSync } from "node:fs";
import { addon } from "../addon/load.js";
import { errnoName, messageOf } from "../errors.js";

export interface Console {
  out: number;
  error: number;
}

export function writeAll(fd: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      if (errnoName(error) !== "EAGAIN") throw error;
      // Someone else has made the descriptor non-blocking, and its reader is behind.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

/** Writes text, and does not mind if its reader has gone, as after `| head`. */
export function print(fd: number, text: string): void {
  try {
    writeAll(fd, text);
  } catch (error) {
    if (errnoName(error) !== "EPIPE") throw error;
  }
}

export function complain(console: Console, problem: unknown): void {
  try {
    writeAll(console.error, `jobgauge: ${messageOf(problem)}\n`);
  } catch {
    // Standard error has failed, so there is nowhere left to report anything.
  }
}

export function canRedraw(fd: number): boolean {
  return process.env.TERM !== "dumb" && addon().isTerminal(fd);
}

export function wantsColour(fd: number): boolean {
  return !process.env.NO_COLOR && canRedraw(fd);
}
