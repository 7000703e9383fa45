// power_hook.py and _pmi_jobgauge.py, with a stand-in for OpenPBS's `pbs` module. test/real/pbs-power runs them under
// OpenPBS itself.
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
  select?: string;
  /** The server's vnodes, each with what is unusual about it. */
  vnodes?: Record<string, object>;
  moduleFolders?: string[];
  /** A method of the back end to call in place of the hook, and the hosts to call it for. */
  call?: string[];
}

interface Done {
  accepted: boolean;
  log: string;
  used: { energy?: number };
  result?: unknown;
  /** The hosts that PBS_power would go on to mark. */
  hosts?: string[];
}

async function hook(context: TestContext, site: Site, event: string, conditions: Conditions = {}): Promise<Done> {
  const { server = "up", leads = true, settings = {}, select = "2:eoe=low", vnodes = {}, call } = conditions;
  const { moduleFolders = [join(root, "integrations/pbs")] } = conditions;
  const [config, hookConfig] = [join(site.folder, "jobgauge.toml"), join(site.folder, "jobgauge_power.CF")];
  const PBS_HOOK_CONFIG_FILE = call ? join(site.folder, "PBS_power.CF") : hookConfig;
  const PBS_CONF_FILE = join(site.folder, "pbs.conf");
  writeFileSync(config, `[cray]\ncapmc = "${site.cray.install()}"\npause = "0s"\n[power]\nrur_wait = "0s"\n`);
  writeFileSync(PBS_CONF_FILE, `PBS_EXEC=/opt/pbs\nPBS_HOME=${site.homeOf()}\n`);
  const usual = { jobgauge, node: process.execPath, config, timeout_seconds: 200 };
  writeFileSync(hookConfig, typeof settings === "string" ? settings : JSON.stringify({ ...usual, ...settings }));
  const job = { id: "1.sdb", execVnode: "(n12:ncpus=1)+(n13:ncpus=1)", leads, select, resources: { pcap_node: 300 } };
  const STAND_IN_PBS = JSON.stringify({ event, job, server, vnodes, moduleFolders });
  const PYTHONPATH = join(root, "test/stand-ins/pbs/power-hook");
  const env = { PATH: "/bin:/usr/bin", PYTHONPATH, STAND_IN_PBS, PBS_HOOK_CONFIG_FILE, PBS_CONF_FILE };
  const script = call ? [join(PYTHONPATH, "call_pmi.py"), ...call] : [join(root, "integrations/pbs/power_hook.py")];
  const command = [needsProgram(context, "python3"), "-B", ...script];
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
  "the back end is not installed": [() => ({ moduleFolders: [] }), /_pmi_jobgauge/],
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

test("the back end alone caps and bills a job that has a profile, and leaves any other alone", async (context) => {
  const site = new Site(scratchFolder());
  await hook(context, site, "periodic", { call: ["_get_usage"], select: "2:ncpus=1" });
  expect(site.cray.machine.calls).toEqual([]);
  await hook(context, site, "prologue", { call: ["_activate_profile"] });
  expect(site.cray.caps).toEqual({ 12: "300", 13: "300" });
  site.cray.use([12, 13], 900_000);
  expect(await hook(context, site, "periodic", { call: ["_get_usage"] })).toMatchObject({ result: 0.5 });
  await hook(context, site, "end", { call: ["_deactivate_profile"] });
  expect(site.cray.caps).toEqual({});
});

test("it switches off only idle hosts with power_provisioning, and PBS marks only those that went off", async (context) => {
  const site = new Site(scratchFolder(), [11, 12, 13, 14, 15, 16]);
  site.cray.set([13], { failing: ["node_off"] });
  const busy = { n15: {}, n16: { host: "h15", jobs: "1.sdb/0" } };
  const vnodes = { n11: { host: "h12" }, n12: {}, n13: {}, n14: { power_provisioning: null }, ...busy };
  const hosts = ["h12", "h13", "h14", "h15", "login"];
  expect(await hook(context, site, "server", { call: ["_pmi_power_off", ...hosts], vnodes })).toMatchObject({
    result: false,
    hosts: ["h12"],
    log: expect.stringMatching(/h14: power_provisioning is off.*nid 13: Invalid exchange/s),
  });
  expect(site.cray.machine.calls).toEqual(["node_off --nids 11-13"]);
  const status = await hook(context, site, "server", { call: ["_pmi_power_status", ...hosts], vnodes });
  expect(status.result).toEqual(["h13", "h14", "h15"]);
});

test("the hooks use no syntax that Python 3.5 lacks", async (context) => {
  const check = [
    "import ast, glob, sys",
    "for path in sorted(glob.glob('*.py')):",
    "    tree = ast.parse(open(path).read(), **({'feature_version': (3, 5)} if sys.version_info >= (3, 8) else {}))",
    "    print(path, sum(type(node).__name__ in ('JoinedStr', 'AnnAssign') for node in ast.walk(tree)))",
  ];
  const command = [needsProgram(context, "python3"), "-c", check.join("\n")];
  expect(await execute(command, { cwd: join(root, "integrations/pbs") })).toMatchObject({
    stdout: "_pmi_jobgauge.py 0\nmemory_hook.py 0\npower_hook.py 0\n",
  });
});
