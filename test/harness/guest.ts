// What the tests can do on the emulated node of test/harness/guest: log in, and install and control systemd's units.
import { cpSync, existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, type TestContext } from "vitest";
import { Metrics } from "./agent.js";
import { root } from "./build-workload.js";
import { needs } from "./fixtures.js";
import { execute, jobgauge } from "./process.js";
import { scrape } from "./scrape.js";

const UNIT = "jobgauge-agent.service";
const UNIT_FILE = join("/etc/systemd/system", UNIT);
const PROGRAM = "/usr/local/bin/jobgauge";
const CONFIG = "/etc/jobgauge.toml";

export const isGuest = existsSync("/etc/guest-command");

export function needsGuest(context: TestContext): void {
  needs(context, isGuest ? null : "this needs the guest; `npm run test:v2` starts it");
}

/** A command that runs the script in a new login session of alice, with `jobgauge` and `workload` on its PATH. */
export function inLoginSession(script: string): string[] {
  return ["runuser", "--login", "alice", "--command", `PATH=${root}/dist/bin:${root}/build/test:$PATH\n${script}`];
}

async function expectSystemctl(...words: string[]): Promise<string> {
  const result = await execute(["systemctl", ...words]);
  expect(result, words.join(" ")).toMatchObject({ code: 0 });
  return result.stdout.trim();
}

async function expectServing(service: AgentService): Promise<void> {
  await expect.poll(() => scrape(service.url), { interval: 200 }).toBeInstanceOf(Map);
}

/** The agent as docs/agent.md installs it: the shipped unit, unchanged, with the default port and folders. */
export class AgentService extends Metrics {
  override url = "http://127.0.0.1:9306/metrics";
  readonly stateDir = "/var/lib/jobgauge";
  readonly #since = `@${Date.now() / 1000}`;

  /** With settings for the guard, the guard's drop-in is installed too. All of it is removed when the test ends. */
  static async start(context: TestContext, guardSettings?: string): Promise<AgentService> {
    needsGuest(context);
    const service = new AgentService();
    onTestFinished(async () => {
      if (context.task.result?.state === "fail") console.error(await service.journal());
      await service.systemctl("stop");
      for (const path of [UNIT_FILE, `${UNIT_FILE}.d`, PROGRAM, CONFIG, service.stateDir, "/run/jobgauge"]) {
        rmSync(path, { recursive: true, force: true });
      }
    });
    symlinkSync(jobgauge, PROGRAM);
    cpSync(join(root, "integrations/systemd", UNIT), UNIT_FILE);
    if (guardSettings) cpSync(join(root, "integrations/systemd/guard.conf"), `${UNIT_FILE}.d/guard.conf`);
    // The budget is ample, because the guest is twenty times slower than a real node.
    writeFileSync(CONFIG, `[agent]\ncpu_budget = "100%"\n${guardSettings ? `[guard]\n${guardSettings}\n` : ""}`);
    await expectSystemctl("daemon-reload");
    await service.systemctl("start");
    await service.serving();
    return service;
  }

  systemctl(...words: string[]): Promise<string> {
    return expectSystemctl(...words, UNIT);
  }

  property(name: string): Promise<string> {
    return this.systemctl("show", "--value", `--property=${name}`);
  }

  async keepFromRestarting(): Promise<void> {
    writeFileSync(`${UNIT_FILE}.d/once.conf`, "[Service]\nRestart=no\n");
    await expectSystemctl("daemon-reload");
  }

  serving(): Promise<void> {
    return expectServing(this);
  }

  /** What the unit has logged during this test. */
  async journal(): Promise<string> {
    return (await execute(["journalctl", "--output=cat", `--unit=${UNIT}`, `--since=${this.#since}`])).stdout;
  }
}
