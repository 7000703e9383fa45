// Starting the benchmark's processes, and asking the kernel what they cost.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import type { Readable, Writable } from "node:stream";

export type Child = ChildProcessByStdio<Writable, Readable, null>;

// The launcher keeps this from Node, where it would add 90 ms to start-up, so the baselines go without too.
export const environment = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

export function start([program = "", ...words]: string[]): Child {
  return spawn(program, words, { env: environment, stdio: ["pipe", "pipe", "inherit"] });
}

function family(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap((child) => family(Number(child)))];
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function ownCpuSeconds(pid: number): number {
  const nanoseconds = (thread: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return sum(readdirSync(`/proc/${pid}/task`).map(nanoseconds)) / 1e9;
}

/** Adds up the CPU time of every thread of the process and of its descendants. */
export function cpuSecondsOf({ pid = 0 }: { pid?: number }): number {
  return sum(family(pid).map(ownCpuSeconds));
}

/** Finds the one that has used most CPU time among the process and its descendants. */
export function busiestOf({ pid = 0 }: Child): number {
  return family(pid).reduce((a, b) => (ownCpuSeconds(b) > ownCpuSeconds(a) ? b : a));
}

/** Adds up the memory of the process and of its descendants, but for those called `except`. */
export function residentBytesOf({ pid = 0 }: Child, except: string): number {
  const statuses = family(pid).map((each) => readFileSync(`/proc/${each}/status`, "utf8"));
  const counted = statuses.filter((status) => !status.startsWith(`Name:\t${except}\n`));
  return sum(counted.map((status) => Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1]) * 1024));
}

/** Gives the CPU time of all the children that this process has waited for, to 10 ms. */
export function reapedCpuSeconds(): number {
  const fields = readFileSync("/proc/self/stat", "utf8").replace(/.*\) /s, "").split(" ");
  return (Number(fields[13]) + Number(fields[14])) / 100;
}
