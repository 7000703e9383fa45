import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Summary } from "../../src/api/index.js";
import { root } from "./build-workload.js";

export const jobgauge = join(root, "dist", "bin", "jobgauge");
export const jobgaugeMark = join(root, "dist", "bin", "jobgauge-mark");

export interface Finished {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** A program under test. It is killed at the end of the test if it is still running. */
export class Running {
  readonly child: ChildProcess;
  readonly pid: number;
  /** Settles when it has exited and its output has ended. */
  readonly finished: Promise<Finished>;
  stdout = "";
  stderr = "";
  #seen = 0;

  /** A concurrent test passes the `onTestFinished` of its own context. */
  constructor([program = "", ...words]: string[], options: SpawnOptions = {}, atEnd = onTestFinished) {
    const child = spawn(program, words, options);
    this.child = child;
    this.pid = child.pid ?? 0;
    child.stdout?.setEncoding("utf8").on("data", (text: string) => (this.stdout += text));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => (this.stderr += text));
    child.stdin?.on("error", () => {});
    this.finished = new Promise((resolve, reject) => {
      child.on("error", reject);
      child.on("close", (code, signal) => resolve({ code, signal, stdout: this.stdout, stderr: this.stderr }));
    });
    atEnd(() => {
      child.stdin?.destroy();
      child.kill("SIGKILL");
    });
  }

  /** Waits for more output that matches, after what earlier calls matched. */
  async until(pattern: RegExp | string): Promise<string[]> {
    for (let ended = false; ; ) {
      const match = new RegExp(pattern).exec(this.stdout.slice(this.#seen));
      if (match) {
        this.#seen += match.index + match[0].length;
        return [...match];
      }
      if (ended) throw new Error(`it ended without printing ${pattern}:\n${this.stdout}\n${this.stderr}`);
      const more = new Promise<boolean>((resolve) => this.child.stdout?.once("data", () => resolve(false)));
      ended = await Promise.race([more, this.finished.then(() => true)]);
    }
  }

  type(text: string): void {
    this.child.stdin?.write(text);
  }

  /** Ends its input, and waits for it. */
  finish(): Promise<Finished> {
    this.child.stdin?.end();
    return this.finished;
  }
}

export function execute(command: string[], options: SpawnOptions = {}): Promise<Finished> {
  return new Running(command, options).finish();
}

/** `jobgauge run`, with its summary on standard output after whatever the command prints. */
export function runCommand(command: string[], ...options: string[]): string[] {
  return [jobgauge, "run", "--summary", "-", ...options, "--", ...command];
}

export function summaryIn({ stdout, stderr }: Finished): Summary {
  const start = stdout.search(/^\{\n {2}"schema"/m);
  expect(start, `expected a summary, but got:\n${stdout}\n${stderr}`).toBeGreaterThanOrEqual(0);
  return JSON.parse(stdout.slice(start));
}

export async function summarize(command: string[], ...options: string[]): Promise<Summary> {
  return summaryIn(await execute(runCommand(command, ...options)));
}

/** "R", "S", "T" and so on, or null once it has exited. */
export function stateOf(pid: number): string | null {
  try {
    const state = /\) (\w) [^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))?.[1];
    return state === undefined || state === "Z" ? null : state;
  } catch {
    return null;
  }
}

export function childrenOf(pid: number): { pid: number; name: string }[] {
  const pids = readdirSync(`/proc/${pid}/task`).flatMap(
    (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
  );
  return pids.map((child) => ({ pid: Number(child), name: readFileSync(`/proc/${child}/comm`, "utf8").trim() }));
}

/** The Node process beside a running `jobgauge run`. */
export function sidecarOf(launcherPid: number): number {
  const isSidecar = ({ pid }: { pid: number }): boolean =>
    readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("sidecar.cjs");
  const sidecar = childrenOf(launcherPid).find(isSidecar);
  if (!sidecar) throw new Error(`process ${launcherPid} has no sidecar`);
  return sidecar.pid;
}
