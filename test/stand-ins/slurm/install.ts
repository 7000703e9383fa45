import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../harness/fixtures.js";

const RUNNING = {
  UserID: 0,
  State: "RUNNING",
  RestartCnt: 0,
  Requeue: 1,
  BatchFlag: 1,
  NumNodes: 1,
  NumCPUs: 1,
  Account: "(null)",
  Name: "job.sh",
  Comment: "(null)",
};

/** A pretend Slurm, whose commands are the executables beside this file. */
export class StandInSlurm {
  readonly dir = scratchFolder();
  /** A command that begins with these words finds them. */
  readonly env = ["env", `PATH=${import.meta.dirname}:${process.env.PATH}`, `STAND_IN_SLURM=${this.dir}`];

  constructor() {
    this.write("node", "NodeName=node1 RealMemory=3000 AllocMem=0\n");
  }

  write(file: string, text = ""): void {
    writeFileSync(join(this.dir, "draft"), text);
    renameSync(join(this.dir, "draft"), join(this.dir, file));
  }

  /** Sets what squeue is to say of a job, by the names of its fields. */
  describe(id: number | string, fields: Record<string, string | number> = {}): void {
    const lines = Object.entries({ JobID: id, ...RUNNING, ...fields }).map((pair) => `${pair.join("=")}\n`);
    this.write(String(id), lines.join(""));
  }

  forget(id: number): void {
    rmSync(join(this.dir, String(id)));
  }

  /** The lines that the commands have noted. */
  noted(file: "calls" | "asked" | "told" | "mailed"): string[] {
    const path = join(this.dir, file);
    return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  }
}
