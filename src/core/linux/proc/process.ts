// What /proc says of a process. Each gives null if it has gone.
//
//   status   Uid:  1000  0  0  0       real, effective, saved and file system
//   stat     3173 (a (name)) R 3137 ... 187020 ...
//   io       read_bytes: 4096
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";

const TICKS_PER_SECOND = 100;

function read(procDir: string, ...path: (string | number)[]): string {
  try {
    return readFileSync(join(procDir, ...path.map(String)), "latin1");
  } catch {
    return "";
  }
}

function numberIn(text: string, pattern: RegExp): number | null {
  const digits = pattern.exec(text)?.[1];
  return digits === undefined ? null : Number(digits);
}

/** The real one, which a set-uid program leaves as it was. */
export function uidOf(procDir: string, pid: number): number | null {
  return numberIn(read(procDir, pid, "status"), /^Uid:\s+(\d+)/m);
}

/** Gives the first word of its command line, which a daemon may have replaced with a title. */
export function titleOf(procDir: string, pid: number): string | null {
  return read(procDir, pid, "cmdline").split("\0")[0] || null;
}

/** Whether SIGKILL or SIGTERM has been sent to it and is not yet delivered, as to a frozen process. */
export function isToldToEnd(procDir: string, pid: number): boolean {
  const masks = read(procDir, pid, "status").matchAll(/^(?:Sig|Shd)Pnd:\s+\w*(\w{4})$/gm);
  const { SIGKILL, SIGTERM } = constants.signals;
  return [...masks].some(([, hex = ""]) => Number.parseInt(hex, 16) & ((1 << (SIGKILL - 1)) | (1 << (SIGTERM - 1))));
}

export function ageSecondsOf(procDir: string, pid: number): number | null {
  const startTicks = numberIn(read(procDir, pid, "stat"), /.*\)(?: \S+){19} (\d+)/s);
  const uptime = numberIn(read(procDir, "uptime"), /^([\d.]+)/);
  return startTicks === null || uptime === null ? null : uptime - startTicks / TICKS_PER_SECOND;
}

/** Gives the I/O of a process, with that of the children that it has waited for. */
export function ioOf(procDir: string, pid: number): { readBytes: number; writeBytes: number } | null {
  const text = read(procDir, pid, "io");
  const [readBytes, writeBytes] = [numberIn(text, /^read_bytes: (\d+)/m), numberIn(text, /^write_bytes: (\d+)/m)];
  return readBytes === null || writeBytes === null ? null : { readBytes, writeBytes };
}

/** Differs after each boot. */
export function bootId(procDir: string): string {
  return read(procDir, "sys/kernel/random/boot_id").slice(0, 8) || "unknown";
}

export function descriptorLimit(procDir: string): number | null {
  return numberIn(read(procDir, "self/limits"), /^Max open files\s+(\d+)/m);
}
