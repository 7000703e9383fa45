// power_hook.py, with a stand-in for OpenPBS's `pbs` module. test/real/pbs-power runs it under OpenPBS itself.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { root } from "../harness/build-workload.js";
import { needsProgram, scratchFolder } from "../harness/fixtures.js";
import { Site } from "../harness/power-site.js";
import { execute, jobgauge } from "../harness/process.js";

interface Conditions {
  server?: "up" | "down" | "hung";
  leads?: boolean;
  /** Changes to power_hook.json, or its whole text. */
  settings?: object | string;
}

interface Done {
  accepted: boolean;
  log: string;
  used: { energy?: number };
}

async function hook(context: TestContext, site: Site, event: string, conditions: Conditions = {}): Promise<Done> {
  const { server = "up", leads = true, settings = {} } = conditions;
  const [config, PBS_HOOK_CONFIG_FILE] = [join(site.folder, "jobgauge.toml"), join(site.folder, "power_hook.json")];
  const PBS_CONF_FILE = join(site.folder, "pbs.conf");
  writeFileSync(config, `[cray]\ncapmc = "${site.cray.install()}"\n[power]\nrur_wait = "0s"\n`);
  writeFileSync(PBS_CONF_FILE, `PBS_EXEC=/opt/pbs\nPBS_HOME=${site.homeOf()}\n`);
  const usual = { jobgauge, node: process.execPath, config, timeout_seconds: 200 };
  writeFileSync(
    PBS_HOOK_CONFIG_FILE,
    typeof settings === "string" ? settings : JSON.stringify({ ...usual, ...settings }),
  );
  const job = { id: "1.sdb", execVnode: "(n12:ncpus=1)+(n13:ncpus=1)", leads, resources: { pcap_node: 300 } };
  const STAND_IN_PBS = JSON.stringify({ event, job, server });
  const PYTHONPATH = join(root, "test/stand-ins/pbs/power-hook");
  const env = { PATH: "/bin:/usr/bin", PYTHONPATH, STAND_IN_PBS, PBS_HOOK_CONFIG_FILE, PBS_CONF_FILE };
  const command = [needsProgram(context, "python3"), "-B", join(root, "integrations/pbs/power_hook.py")];
  const { stdout, stderr } = await execute(command, { env });
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

function programOf(site: Site, script: string): string {
  const path = join(site.folder, "jobgauge");
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}

test("it caps a job, and gives PBS its energy in kWh even with the server down at the end", async (context) => {
  const site = new Site(scratchFolder());
  expect((await hook(context, site, "prologue")).log).toContain("1.sdb;jobgauge: nids 12-13: capped: node 300 W");
  site.cray.use([12, 13], 900_000);
  expect(await hook(context, site, "epilogue", { server: "down" })).toEqual({
    accepted: true,
    log: expect.stringContaining("cannot connect to the server"),
    used: { energy: 0.5 },
  });
  expect(site.cray.caps).toEqual({});
});

test("a host that does not lead the job does nothing", async (context) => {
  const site = new Site(scratchFolder());
  expect(await hook(context, site, "prologue", { leads: false })).toEqual({ accepted: true, log: "", used: {} });
  expect(site.cray.machine.calls).toEqual([]);
});

const FAILURES: Record<string, [(site: Site) => Conditions, RegExp]> = {
  "jobgauge is missing": [() => ({ settings: { jobgauge: "/no/such" } }), /^1.sdb;.*\/no\/such/],
  "jobgauge fails": [() => ({ settings: { config: "/no/such.toml" } }), /^1.sdb;.*failed with status.*such.toml/],
  "jobgauge prints nonsense": [
    (site) => ({ settings: { jobgauge: programOf(site, "echo hello") } }),
    /^1.sdb;.*failed/,
  ],
  "the hook's settings are not JSON": [() => ({ settings: "{" }), /^1.sdb;.*power_hook.json/],
  "the server and jobgauge hang": [
    (site) => ({ server: "hung", settings: { jobgauge: programOf(site, "sleep 300"), timeout_seconds: 0.5 } }),
    /no answer within.*ran out of time/s,
  ],
};

test.for(Object.entries(FAILURES))("the job goes on when %s", async ([, [conditions, message]], context) => {
  const site = new Site(scratchFolder());
  expect(await hook(context, site, "prologue", conditions(site))).toEqual({
    accepted: true,
    log: expect.stringMatching(message),
    used: {},
  });
});
