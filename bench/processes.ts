// Starting the benchmark's processes, and asking the kernel what they cost.
import { type ChildProcessByStdio, execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";

export type Child = ChildProcessByStdio<Writable, Readable, null>;

// The launcher keeps this from Node, where it would add 90 ms to start-up, so the baselines go without too.
export const environment = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

export function start([program = "", ...words]: string[]): Child {
  return spawn(program, words, { env: environment, stdio: ["pipe", "pipe", "inherit"] });
}

/** Every contender starts its children from its first thread. Its other threads come and go. */
function family(pid: number): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
  return [pid, ...children.flatMap((child) => family(Number(child)))];
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function cpuSecondsOfEach(pids: number[]): number[] {
  const lines = execFileSync(join(import.meta.dirname, "cpu-clock"), pids.map(String), { encoding: "utf8" });
  return lines.split("\n", pids.length).map((nanoseconds) => Number(nanoseconds) / 1e9);
}

/** Adds up the CPU time of the process and of its descendants, with that of their threads that have ended. */
export function cpuSecondsOf({ pid = 0 }: { pid?: number }): number {
  return sum(cpuSecondsOfEach(family(pid)));
}

/** Finds the one that has used most CPU time among the process and its descendants. */
export function busiestOf({ pid = 0 }: Child): number {
  const pids = family(pid);
  const seconds = cpuSecondsOfEach(pids);
  return pids[seconds.indexOf(Math.max(...seconds))] ?? pid;
}

/** Adds up the memory of the process and of its descendants, but for those called `except`. */
export function residentBytesOf({ pid = 0 }: Child, except: string): number {
  const statuses = family(pid).map((each) => readFileSync(`/proc/${each}/status`, "utf8"));
  const counted = statuses.filter((status) => !status.startsWith(`Name:\t${except}\n`));
  return sum(counted.map((status) => Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1]) * 1024));
}

/** Gives the CPU time of all the children that a process has waited for, to 10 ms. */
export function reapedCpuSeconds(pid = process.pid): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ");
  return (Number(fields[13]) + Number(fields[14])) / 100;
}
