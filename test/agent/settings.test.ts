import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENT_SETTINGS } from "../../src/agent/settings.js";
import { startAgent } from "../../src/api/agent.js";
import { readConfig } from "../../src/base/settings/config-file.js";
import { Agent, TestNode } from "../harness/agent.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge } from "../harness/process.js";
import { parseMetrics, scrape } from "../harness/scrape.js";

function configFile(text: string): string {
  const file = join(scratchFolder(), "jobgauge.toml");
  writeFileSync(file, text);
  return file;
}

test("a file as Windows saves it is read, and a flag wins over it", async (context) => {
  const node = new TestNode(context);
  node.root.child("service");
  const lines = [
    "\ufeff[agent]",
    'listen = "127.0.0.1:0"',
    `cgroup_root = "${node.root.memoryDir}"`,
    'cpu_budget = " 7 % "',
    'patterns = ["/**/service"]',
    'dialect = "TreyDock"',
    "[history]",
    `state_dir = "${node.stateDir}"`,
    'max_size = "2 GiB"',
  ];
  const command = [jobgauge, "agent", "--config", configFile(lines.join("\r\n")), "--dialect", "jobstats"];
  const metrics = await scrape((await new Agent(command).ready()).url);
  expect(metrics.get("jobgauge_agent_cpu_budget_ratio")).toBe(0.07);
  expect(metrics.get('cgroup_uid{jobid="service"}')).toBe(0);
});

test("lone CRs and no-break spaces read as line ends and spaces, but a quoted one is kept", () => {
  const file = configFile('[history]\r\u00a0state_dir\u00a0=\u00a0"/a\u00a0b"\u00a0\rmax_size = "1G"\r');
  expect([...readConfig(file, [AGENT_SETTINGS], []).values()]).toEqual(["/a\u00a0b", 2 ** 30]);
});

test.for([
  ['[agent]\ncpu_budgt = "5%"', "there is no setting agent.cpu_budgt; the nearest is agent.cpu_budget"],
  ['[agent]\nstate_dir = "/x"', "the nearest is history.state_dir"],
  ['[polcy]\nincrement = "1G"', "the nearest is policy.increment"],
  ['listen = "9306"', "the nearest is agent.listen"],
  ["[agent]\ncpu_budget = 5", "agent.cpu_budget: expected a share"],
  ["[agent]\nlinger = 5m", "line 2"],
  ['[history]\nmax_age = "90"', "history.max_age: expected a time with its unit"],
  ['[agent]\npatterns = ["/sys/fs/cgroup/x"]', "agent.patterns: expected a cgroup's path"],
] as const)("%j is an error that names the file", async ([text, message]) => {
  const file = configFile(text);
  const { code, stderr } = await execute([jobgauge, "agent", "--config", file]);
  expect(code).toBe(1);
  expect(stderr).toContain(file);
  expect(stderr).toContain(message);
});

test("a slip in another command's table stops only that command", async () => {
  const config = ["--config", configFile(`[power]\nkep = 1\n[history]\nstate_dir = "${scratchFolder()}"`)];
  expect(await execute([jobgauge, "jobs", ...config])).toMatchObject({ code: 0 });
  expect(await execute([jobgauge, "cray", "ledger", ...config])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the nearest is power.keep"),
  });
});

test.for([["--cpu-budget", "5"], ["--listen", "70000"], ["--pin", "a"], ["--dialect", "other"], ["--dialect-peaks"]])(
  "%j is wrong usage",
  async (options) => {
    expect(await execute([jobgauge, "agent", ...options])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(options[0] ?? ""),
    });
  },
);

test("a state folder that others could tamper with, or of a newer format, is refused", async (context) => {
  const node = new TestNode(context);
  const refusal = async (prepare: (dir: string) => void): Promise<string> => {
    const dir = join(scratchFolder(), "state");
    mkdirSync(dir);
    prepare(dir);
    const { code, stderr } = await execute(node.command("--state-dir", dir));
    expect(code).toBe(1);
    return stderr;
  };
  expect(await refusal((dir) => chmodSync(dir, 0o777))).toContain("only the agent's user can write");
  expect(await refusal((dir) => symlinkSync(node.stateDir.replace(/state$/, ""), join(dir, hostname())))).toContain(
    "only the agent's user",
  );
  const newer = (dir: string): void => {
    mkdirSync(join(dir, hostname()));
    writeFileSync(join(dir, hostname(), "format"), "3\n");
  };
  expect(await refusal(newer)).toContain("history of format 3");
});

test("the library starts an agent, and closing it frees the folder for the next", async (context) => {
  const node = new TestNode(context);
  node.root.slurmJob(1);
  const options = { listen: null, askScheduler: false, stateDir: node.stateDir, cgroupRoot: node.root.memoryDir };
  await expect(startAgent({ ...options, cpuBudget: 5 })).rejects.toMatchObject({ code: "BAD_OPTION" });
  await expect(startAgent({ ...options, pinCpus: [9999] })).rejects.toThrow("cannot pin");
  for (let round = 0; round < 2; round++) {
    const agent = await startAgent(options);
    expect(parseMetrics(await agent.metrics()).get('jobgauge_job_running{jobid="1"}')).toBe(1);
    await expect(startAgent(options)).rejects.toMatchObject({ code: "STATE_LOCKED" });
    await agent.close();
  }
});
