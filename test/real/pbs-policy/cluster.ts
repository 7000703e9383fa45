// What the tests under a real Torque and a real OpenPBS share. The user alice submits the jobs.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import type { Outcome } from "../../../src/api/pbs.js";
import { execute, type Finished, jobgauge } from "../../harness/process.js";
import { type Mail, startSmtp } from "../../harness/smtp.js";

export const PATIENCE = { timeout: 180_000, interval: 250 };
export const folder = process.env.SANDBOX ?? "";
export const stateDir = join(folder, "policy");
const shared = join(folder, "alice");

export function run(program: string, ...words: string[]): string {
  return execFileSync(program, words, { encoding: "utf8", cwd: shared, stdio: "pipe" }).trim();
}

export function attribute(id: string, name: string): string | undefined {
  const text = run("qstat", "-f", id).replaceAll("\n\t", "");
  return new RegExp(`^ +${name} = (.*)$`, "m").exec(text)?.[1];
}

export async function reaches(id: string, state: string): Promise<void> {
  await expect.poll(() => attribute(id, "job_state"), PATIENCE).toBe(state);
}

/** Each start of the job adds a line to a file. It holds `mebibytes`, and more after `grow`, until the test ends. */
const PROGRAM = `
import mmap, os, sys, time
name = os.path.join("${shared}", os.environ["PBS_JOBID"])
print("started", file=open(name + ".starts", "a"), flush=True)
held = []
if "MAPPED_MIB" in os.environ:
    file = open(name + ".data", "w+b")
    file.truncate(int(os.environ["MAPPED_MIB"]) << 20)
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    mapped.find(b"x")
while True:
    if os.path.exists(name + ".fill"):
        with open(open(name + ".fill").read(), "wb") as file:
            for _ in range(300): file.write(bytes(2**20))
        os.remove(name + ".fill")
    size = int(open(name + ".size").read() or 0) if os.path.exists(name + ".size") else int(sys.argv[1])
    held += [b"x" * 2**20 for _ in range(size - len(held))]
    time.sleep(0.2)
`;

/** With the variable MAPPED_MIB the job also maps a file of that size. With ON_HOST it runs on that host of its own. */
export function submit(mebibytes: number, ...options: string[]): string {
  writeFileSync(join(shared, "job.py"), PROGRAM);
  writeFileSync(
    join(shared, "job.sh"),
    `#!/bin/sh\nexec \${ON_HOST:+env PATH=$PBS_O_PATH pbsdsh -n $ON_HOST --} /usr/bin/env python3 ${shared}/job.py ${mebibytes}\n`,
  );
  const id = run("runuser", "-u", "alice", "--", "qsub", "-o", "/dev/null", "-e", "/dev/null", ...options, "job.sh");
  onTestFinished(async () => {
    await execute(["sh", "-c", 'qdel -W force "$1" || qdel "$1"', "sh", id]);
    await expect.poll(() => run("qstat"), PATIENCE).not.toMatch(new RegExp(`^${Number.parseInt(id, 10)}\\b`, "m"));
  }, PATIENCE.timeout);
  return id;
}

export function grow(id: string, mebibytes: number): void {
  writeFileSync(join(shared, `${id}.size`), String(mebibytes));
}

/** Has the job write a file of 300 MiB, which it does not map. */
export function fill(id: string, path = join(shared, `${id}.data`)): void {
  // The job must not find the order half written.
  writeFileSync(join(shared, "order"), path);
  renameSync(join(shared, "order"), join(shared, `${id}.fill`));
}

export function startsOf(id: string): number {
  const file = join(shared, `${id}.starts`);
  return existsSync(file) ? readFileSync(file, "utf8").split("started").length - 1 : 0;
}

export interface Policy {
  mails: Mail[];
  once(...options: string[]): Promise<Finished>;
  /** Makes passes until one finds the job suspended, since Maui keeps resuming it. */
  outcomeFor(id: string, ...options: string[]): Promise<Outcome>;
}

export async function startPolicy(): Promise<Policy> {
  const { address, mails } = await startSmtp();
  const config = join(folder, "jobgauge.toml");
  const mail = `smtp = "${address}"\nadmin = "hpc@example.org"\ndomain = "example.org"\nfinger = false`;
  writeFileSync(config, `[policy]\nstate_dir = "${stateDir}"\n[mail]\n${mail}\n`);
  const once: Policy["once"] = (...options) =>
    execute([jobgauge, "pbs", "memory-policy", "--once", "--json", "--config", config, ...options]);
  const outcomeFor: Policy["outcomeFor"] = (id, ...options) =>
    vi.waitUntil(async () => {
      const { stdout } = await once(...options);
      return (stdout.match(/.+/g) ?? []).map((line): Outcome => JSON.parse(line)).find(({ job }) => job === id);
    }, PATIENCE);
  return { mails, once, outcomeFor };
}
