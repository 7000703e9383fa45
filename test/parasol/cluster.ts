// A Parasol cluster of one node, for a test or a benchmark. The stand-in and the real one are driven alike.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { root } from "../harness/build-workload.js";

const PROGRAMS = ["parasol", "paraHub", "paraNode"];
export const STAND_IN = join(root, "test", "stand-ins", "parasol");

/** test/real/parasol changes this, and then runs the same tests. */
export const under = { programs: STAND_IN };

export function parasolOnPath(): string | undefined {
  return process.env.PATH?.split(":").find((folder) => PROGRAMS.every((name) => existsSync(join(folder, name))));
}

/**
 * Returns the folder with the real programs. They listen on every address, at fixed ports, and run whatever they are
 * sent.
 */
export function realParasol(): string {
  const folder = parasolOnPath();
  if (folder === undefined) throw new Error("this needs a folder on PATH that has parasol, paraHub and paraNode");
  const interfaces = readFileSync("/proc/net/dev", "utf8").match(/^ *\S+(?=:)/gm) ?? [];
  if (interfaces.some((name) => name.trim() !== "lo")) {
    throw new Error("the real Parasol needs a network namespace of its own: use test/harness/sandbox");
  }
  return resolve(folder);
}

function readOr(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export class Cluster {
  readonly folder = mkdtempSync("/var/tmp/jobgauge-test-");
  readonly bin = join(this.folder, "bin");
  readonly program = join(this.bin, "parasol");
  readonly #cpus: number;
  #hub: ChildProcess | null = null;
  #node: ChildProcess | null = null;

  /** `programs` is the folder that has Parasol's programs. The node has 512 MiB for each CPU. */
  constructor(programs: string, cpus: number) {
    this.#cpus = cpus;
    mkdirSync(this.bin);
    for (const name of PROGRAMS) symlinkSync(join(programs, name), join(this.bin, name));
    writeFileSync(
      join(this.folder, "machines"),
      `localhost ${cpus} ${cpus * 512} ${this.folder} ${this.folder} 1000 a\n`,
    );
  }

  /** The node can be given fewer CPUs than the hub believes it to have. */
  async start(nodeCpus = this.#cpus): Promise<void> {
    rmSync(join(this.bin, "node.socket"), { force: true });
    const node = this.#spawn("paraNode", `-cpu=${nodeCpus}`, "-randomDelay=0", "-node=localhost", "start");
    this.#node = node;
    // A hub that finds no node takes it for dead.
    const listening = (): boolean =>
      readOr("/proc/net/unix").includes(`${this.bin}/node.socket`) || readOr("/proc/net/udp6").includes(":46DD ");
    while (!listening() && node.exitCode === null) await pause(5);
    await this.startHub();
  }

  async startHub(): Promise<void> {
    this.#hub = this.#spawn("paraHub", "machines");
    while (!(await this.parasol("ping").catch(() => false))) {
      if (!this.hubIsUp) throw new Error(`the hub exited: ${readOr(join(this.folder, "paraHub.log"))}`);
    }
  }

  get hubIsUp(): boolean {
    return this.#hub?.exitCode === null && this.#hub.signalCode === null;
  }

  async stopHub(): Promise<void> {
    await end(this.#hub);
  }

  /** The next hub will give out ids from 1 again. */
  forgetIds(): void {
    rmSync(join(this.folder, "parasol.jid"), { force: true });
  }

  signalHub(signal: "SIGSTOP" | "SIGCONT"): void {
    this.#hub?.kill(signal);
  }

  /** Simulates a power cut: the hub, the node and every job die with no time to say so. */
  async crash(): Promise<void> {
    await this.stopHub();
    await end(this.#node);
    for (let pids = this.#processes(); pids.length > 0; pids = this.#processes()) {
      // All processes are stopped before any is killed, or a wrapper might see its command die.
      for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of pids) signalIfThere(pid, signal);
      await pause(5);
    }
  }

  async remove(): Promise<void> {
    await this.crash();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async parasol(...words: string[]): Promise<string> {
    return (await promisify(execFile)(this.program, words, { cwd: this.folder, maxBuffer: Infinity })).stdout;
  }

  /** The commands of every job that the hub has. */
  async listed(): Promise<string[]> {
    return (await this.parasol("list", "jobs")).match(/(?<=:\d\d ).*/g) ?? [];
  }

  #spawn(name: string, ...words: string[]): ChildProcess {
    const env = { PATH: process.env.PATH, JOBGAUGE_TEST_CLUSTER: this.folder };
    return spawn(join(this.bin, name), ["-debug", `-log=${name}.log`, ...words], {
      cwd: this.folder,
      env,
      stdio: "ignore",
    });
  }

  /** Everything that this cluster's node has started inherits the variable, however it has detached itself. */
  #processes(): number[] {
    const isOurs = (pid: string): boolean =>
      readOr(`/proc/${pid}/environ`).includes(`JOBGAUGE_TEST_CLUSTER=${this.folder}\0`);
    return readdirSync("/proc")
      .filter((name) => /^\d+$/.test(name) && isOurs(name))
      .map(Number);
  }
}

function signalIfThere(pid: number, signal: string): void {
  try {
    process.kill(pid, signal);
  } catch {
    // The process has gone by itself.
  }
}

async function end(child: ChildProcess | null): Promise<void> {
  if (child?.kill("SIGKILL")) await once(child, "exit");
}
