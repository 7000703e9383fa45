// power_hook.py and _pmi_jobgauge.py under a real OpenPBS with two hosts and PBS_power enabled, and a stand-in capmc.
// node1 is nid 0, and node2 is nid 25.
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, assert, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { root } from "../../harness/build-workload.js";
import { Cray } from "../../harness/cray.js";
import { execute, jobgauge, stateOf } from "../../harness/process.js";

const HOMES = "/run/pbs";
const KWH = 3_600_000;
const NIDS = [0, 25];
const ADMINS = { 25: "400" };
const BOTH_HOSTS = "select=1:ncpus=1:vnode=node1+1:ncpus=1:vnode=node2";
const PATIENCE = { timeout: 55_000, interval: 250 };

const folder = process.env.SANDBOX ?? "";
const config = join(folder, "jobgauge.toml");
let cray: Cray;

const run = (program: string, ...words: string[]): string =>
  execFileSync(program, words, { encoding: "utf8", cwd: folder }).trim();
const qmgr = (line: string): string => run("qmgr", "-c", line);

function configureHook(changes: object = {}): void {
  const settings = JSON.stringify({ jobgauge, node: process.execPath, config, timeout_seconds: 50, ...changes });
  writeFileSync(join(folder, "power_hook.json"), settings);
  qmgr("import hook jobgauge_power application/x-config default power_hook.json");
}

async function hookArrives(): Promise<void> {
  const has = (host: string, name: string): string | false => {
    const file = join(HOMES, host, "mom_priv/hooks", name);
    return existsSync(file) && readFileSync(file, "utf8");
  };
  const wanted = readFileSync(join(folder, "power_hook.json"), "utf8");
  await vi.waitFor(() => {
    for (const host of ["node1", "node2"]) {
      expect(has(host, "jobgauge_power.CF")).toBe(wanted);
      expect(has(host, "resourcedef")).toMatch(/PBScraynid/);
      expect(has(host, "jobgauge_power.PY")).toBeTruthy();
      expect(has(host, "jobgauge_power.HK")).toMatch(/^freq=4$/m);
      expect(has(host, "PBS_power.HK")).toMatch(/^freq=5$/m);
    }
  }, PATIENCE);
}

const attribute = (id: string, name: string): string | undefined =>
  new RegExp(`^ +${name} = (.*)$`, "m").exec(run("qstat", "-xfw", id))?.[1];

const momPid = (): number => Number(readFileSync(join(HOMES, "node1/mom_priv/mom.lock"), "utf8"));

const energyOf = (id: string): number => Number(attribute(id, "resources_used.energy"));

function logOf(id: string): string {
  const logs = ["node1", "node2"].map((host) => join(HOMES, host, "mom_logs"));
  const text = logs.flatMap((dir) => readdirSync(dir).map((name) => readFileSync(join(dir, name), "utf8"))).join("");
  return text
    .split("\n")
    .filter((line) => line.includes(`;${id};jobgauge: `))
    .join("\n");
}

async function running(id: string, runCount = 1): Promise<void> {
  await expect
    .poll(() => `${attribute(id, "run_count")} ${attribute(id, "substate")}`, PATIENCE)
    .toBe(`${runCount} 42`);
}

/** The job runs until `finish`. */
function submit(...options: string[]): string {
  const script = ["/bin/sh", "-c", `until [ -e "${folder}/done-$PBS_JOBID" ]; do sleep 0.2; done`];
  return run("runuser", "-u", "alice", "--", "qsub", "-o", "/dev/null", "-e", "/dev/null", ...options, "--", ...script);
}

async function start(...resources: string[]): Promise<string> {
  const id = submit(...resources.flatMap((resource) => ["-l", resource]));
  await running(id);
  return id;
}

async function finish(id: string): Promise<void> {
  writeFileSync(join(folder, `done-${id}`), "");
  await expect.poll(() => attribute(id, "job_state"), PATIENCE).toBe("F");
  expect(attribute(id, "Exit_status")).toBe("0");
}

beforeAll(async () => {
  if (folder === "") throw new Error("run this as `npm run test:pbs-power`");
  mkdirSync(join(folder, "cray"));
  cray = new Cray(join(folder, "cray"), NIDS);
  cray.set([25], { nodeWatts: 400 });
  writeFileSync(
    config,
    `[cray]\ncapmc = "${cray.install()}"\npause = "0s"\n[power]\nstate_dir = "${folder}/state"\nrur_wait = "1s"\n`,
  );

  qmgr("create resource PBScraynid type = string, flag = h");
  qmgr("set node node1 resources_available.PBScraynid = 0");
  qmgr("set node node2 resources_available.PBScraynid = 25");
  for (const node of ["node1", "node2"])
    qmgr(`set node ${node} power_provisioning = true, resources_available.eoe = low`);
  // These are the qmgr lines that the comment at the top of the hook gives.
  const source = join(root, "integrations/pbs");
  for (const [, line = ""] of readFileSync(join(source, "power_hook.py"), "utf8").matchAll(/^ +qmgr -c "(.*)"$/gm)) {
    qmgr(line.replace(/power_hook\.\w+$/, (name) => join(source, name)));
  }
  configureHook();
  qmgr("set hook jobgauge_power freq = 4");
  qmgr("set pbshook PBS_power freq = 5");
  await hookArrives();
}, 240_000);

// However a job has ended, its caps come off.
afterEach(() => vi.waitFor(() => assert.deepEqual(cray.caps, ADMINS), PATIENCE));

test("on one host, a job is capped, and its energy is right while it runs and in its record", async () => {
  const id = await start("select=1:ncpus=1:vnode=node1", "pcap_node=300");
  expect(cray.caps).toEqual({ ...ADMINS, 0: "300" });
  cray.use(NIDS, 2 * KWH);
  await expect.poll(() => energyOf(id), PATIENCE).toBe(2);
  cray.use(NIDS, KWH / 2);
  await finish(id);
  expect(energyOf(id)).toBe(2.5);
  expect(cray.caps).toEqual(ADMINS);
  expect(logOf(id)).toContain("capmc set_power_cap --nids 0 --node 300");
});

test("on two hosts, it is counted once, and one host sets and restores the caps", async () => {
  const before = cray.callsOf("set_power_cap").length;
  const id = await start(BOTH_HOSTS, "pcap_node=300");
  cray.use(NIDS, KWH);
  await expect.poll(() => energyOf(id), PATIENCE).toBe(2);
  cray.use([25], KWH);
  await finish(id);
  expect(energyOf(id)).toBe(3);
  expect(cray.callsOf("set_power_cap").slice(before)).toEqual([
    "set_power_cap --nids 0,25 --node 300",
    "set_power_cap --nids 0 --node 0",
    "set_power_cap --nids 25 --node 400",
  ]);
});

const WITH_PROFILE = "select=1:ncpus=1:vnode=node1:eoe=low+1:ncpus=1:vnode=node2:eoe=low";

async function enableHook(enabled: boolean): Promise<void> {
  qmgr(`set hook jobgauge_power enabled = ${enabled}`);
  const isEnabled = (host: string): boolean =>
    !readFileSync(join(HOMES, host, "mom_priv/hooks/jobgauge_power.HK"), "utf8").includes("enabled=false");
  await expect.poll(() => ["node1", "node2"].map(isEnabled), PATIENCE).toEqual([enabled, enabled]);
}

test.for([
  ["both hooks", true],
  ["PBS_power alone", false],
] as const)("with %s, a job with eoe runs, and is capped once and billed once", async ([, enabled]) => {
  await enableHook(enabled);
  onTestFinished(() => enableHook(true));
  const before = cray.callsOf("set_power_cap").length;
  const id = await start(WITH_PROFILE, "pcap_node=300");
  expect(cray.caps).toEqual({ 0: "300", 25: "300" });
  cray.use(NIDS, KWH);
  await expect.poll(() => energyOf(id), PATIENCE).toBe(2);
  cray.use([25], KWH);
  await finish(id);
  expect(energyOf(id)).toBe(3);
  expect(cray.callsOf("set_power_cap").slice(before)).toEqual([
    "set_power_cap --nids 0,25 --node 300",
    "set_power_cap --nids 0 --node 0",
    "set_power_cap --nids 25 --node 400",
  ]);
});

test("a job on a vnode without power_provisioning is billed, and not capped", async () => {
  qmgr("unset node node2 power_provisioning");
  onTestFinished(() => void qmgr("set node node2 power_provisioning = true"));
  const id = await start(BOTH_HOSTS, "pcap_node=300");
  expect(cray.caps).toEqual(ADMINS);
  cray.use(NIDS, KWH);
  await finish(id);
  expect(energyOf(id)).toBe(2);
});

function configurePower(settings: object): void {
  writeFileSync(join(folder, "PBS_power.json"), JSON.stringify({ min_node_down_delay: 1, ...settings }));
  qmgr("import pbshook PBS_power application/x-config default PBS_power.json");
}

const stateOfVnode = (name: string): string | undefined => /^ +state = (.*)$/m.exec(run("pbsnodes", name))?.[1];

test.for([
  ["power_on_off_enable", ["node_off --nids 25"], ["node_on --nids 25"]],
  [
    "power_ramp_rate_enable",
    [1, 2, 3].map((limit) => `set_sleep_state_limit --nids 25 --limit ${limit}`),
    [3, 2, 1].map((limit) => `set_sleep_state_limit --nids 25 --limit ${limit}`),
  ],
] as const)("with %s, an idle node sleeps and is woken for a reservation", async ([mode, down, up]) => {
  const before = cray.machine.calls.length;
  const changes = (): string[] => cray.machine.calls.slice(before).filter((call) => /^(node_o|set_sleep)/.test(call));
  // node1 is idle and eligible too, and only its power_provisioning keeps it awake.
  qmgr("set node node1 power_provisioning = false");
  for (const node of ["node1", "node2"]) qmgr(`set node ${node} poweroff_eligible = true`);
  onTestFinished(() => {
    configurePower({});
    qmgr("set node node1 power_provisioning = true");
  });
  configurePower({ [mode]: true, node_idle_limit: 1 });
  await expect.poll(() => stateOfVnode("node2"), PATIENCE).toBe("sleep");
  expect([stateOfVnode("node1"), changes()]).toEqual(["free", down]);

  // The scheduler allows a node 10 minutes to wake, and PBS_power wakes one that is needed within 15.
  const begin = run("date", "-d", "+13 minutes", "+%m%d%H%M");
  const reply = run("runuser", "-u", "alice", "--", "pbs_rsub", "-R", begin, "-D", "60", "-l", "select=1:vnode=node2");
  await expect.poll(() => stateOfVnode("node2"), PATIENCE).toBe("free");
  expect(changes()).toEqual([...down, ...up]);
  configurePower({});
  run("pbs_rdel", reply.split(" ")[0] ?? "");
});

test("with PBS set up as the manual says, a sleeping node is woken for a queued job", async () => {
  const [correction = "false"] = /^sed -i .*$/m.exec(readFileSync(join(root, "docs/cray.md"), "utf8")) ?? [];
  run("env", `PBS_HOME=${HOMES}/node1`, "sh", "-c", correction);
  qmgr("set node node1 power_provisioning = false");
  qmgr("set node node2 poweroff_eligible = true");
  // PBS_power goes by the job's estimated start, which the scheduler works out only under strict ordering.
  const schedulerConfig = join(HOMES, "node1/sched_priv/sched_config");
  appendFileSync(schedulerConfig, "strict_ordering: true ALL\n");
  process.kill(Number(readFileSync(join(HOMES, "node1/sched_priv/sched.lock"), "utf8")), "SIGHUP");
  onTestFinished(() => {
    configurePower({});
    qmgr("set node node1 power_provisioning = true");
  });
  configurePower({ power_on_off_enable: true, node_idle_limit: 1 });
  await expect.poll(() => stateOfVnode("node2"), PATIENCE).toBe("sleep");
  const before = cray.callsOf("node_on").length;
  const id = submit("-l", "select=1:ncpus=1:vnode=node2", "-l", "walltime=600");
  await running(id);
  expect(cray.callsOf("node_on").slice(before)).toEqual(["node_on --nids 25"]);
  configurePower({});
  await finish(id);
});

test("RUR reaches the record and the log", async () => {
  const id = await start(BOTH_HOSTS);
  cray.use(NIDS, KWH);
  const file = join(HOMES, "node1/spool", `${id}.rur`);
  writeFileSync(file, `energy : 5001 : {"energy_used": ${10 * KWH}}\n`, { mode: 0o644 });
  await finish(id);
  expect(energyOf(id)).toBe(10);
  expect(run("tracejob", "-w", "500", id)).toContain(`apid 5001 used ${10 * KWH} J`);
  await expect.poll(() => existsSync(file), PATIENCE).toBe(false);
});

test("jobs that two hosts lead share a node's energy, and the first loses its cap", async () => {
  const first = await start(BOTH_HOSTS, "pcap_node=300");
  cray.use([25], KWH);
  const second = await start("select=1:ncpus=3:vnode=node2");
  await expect.poll(() => cray.caps, PATIENCE).toEqual(ADMINS);
  cray.use([25], 4 * KWH);
  await finish(first);
  await finish(second);
  expect([first, second].map(energyOf)).toEqual([2, 3]);
});

test("a suspended job has no cap and pays nothing", async () => {
  const id = await start("select=1:ncpus=1:vnode=node2", "pcap_node=300");
  cray.use(NIDS, KWH);
  run("qsig", "-s", "suspend", id);
  await expect.poll(() => cray.caps, PATIENCE).toEqual(ADMINS);
  cray.use(NIDS, 5 * KWH);
  run("qsig", "-s", "resume", id);
  await running(id);
  await expect.poll(() => cray.caps, PATIENCE).toEqual({ 25: "300" });
  cray.use(NIDS, KWH);
  await finish(id);
  expect(energyOf(id)).toBe(2);
});

test("a forced rerun takes the cap off, and the next run has its own cap and figure", async () => {
  const id = await start(BOTH_HOSTS, "pcap_node=300");
  cray.use(NIDS, 5 * KWH);
  run("qhold", "-h", "s", id);
  run("qrerun", "-W", "force", id);
  await expect.poll(() => cray.caps, PATIENCE).toEqual(ADMINS);
  await expect.poll(() => attribute(id, "job_state"), PATIENCE).toBe("H");
  run("qrls", "-h", "s", id);
  await running(id, 2);
  expect(cray.caps).toEqual({ 0: "300", 25: "300" });
  cray.use(NIDS, KWH);
  await finish(id);
  expect(energyOf(id)).toBe(2);
});

test("a job that is run again at once is capped again, and pays only for the second run", async () => {
  const id = await start(BOTH_HOSTS, "pcap_node=300");
  cray.use(NIDS, 5 * KWH);
  run("qrerun", "-W", "force", id);
  await expect.poll(() => logOf(id).match(/capped: /g)?.length, PATIENCE).toBe(2);
  await expect.poll(() => attribute(id, "substate"), PATIENCE).toBe("42");
  cray.use(NIDS, KWH);
  await expect.poll(() => energyOf(id), PATIENCE).toBe(2);
  expect(cray.caps).toEqual({ 0: "300", 25: "300" });
  await finish(id);
  expect(energyOf(id)).toBe(2);
});

test("subjobs that start together share their node", async () => {
  const array = submit("-J", "1-2", "-l", "select=1:ncpus=1:vnode=node1");
  const ids = [1, 2].map((index) => array.replace("[]", `[${index}]`));
  for (const id of ids) await running(id);
  cray.use(NIDS, 3 * KWH);
  await expect.poll(() => ids.map(energyOf), PATIENCE).toEqual([1.5, 1.5]);
  for (const id of ids) writeFileSync(join(folder, `done-${id}`), "");
  await expect.poll(() => attribute(array, "job_state"), PATIENCE).toBe("F");
  expect(ids.map(energyOf)).toEqual([1.5, 1.5]);
});

test("a job has forty vnodes of one host, as on an XC", async () => {
  const nids = Array.from({ length: 40 }, (_, index) => 100 + index);
  cray.set(nids, {});
  const vnodes = nids.flatMap((nid) => [
    `xc_${nid}: resources_available.ncpus = 16`,
    `xc_${nid}: resources_available.PBScraynid = ${nid}`,
  ]);
  writeFileSync(
    join(folder, "vnodes"),
    ["$configversion 2", "node1: resources_available.ncpus = 8", ...vnodes, ""].join("\n"),
  );
  run("pbs_mom", "-s", "insert", "xc", join(folder, "vnodes"));
  process.kill(momPid(), "SIGHUP");
  for (const nid of nids) await vi.waitFor(() => qmgr(`set node xc_${nid} power_provisioning = true`), PATIENCE);
  const id = await start("select=40:ncpus=16", "pcap_node=300");
  expect(Object.keys(cray.caps)).toHaveLength(41);
  cray.use(nids, KWH);
  await finish(id);
  expect(energyOf(id)).toBe(40);
});

test("a job whose MoM is killed, and comes back without it, leaves no cap", async () => {
  const id = await start("select=1:ncpus=1:vnode=node1", "pcap_node=300");
  const pid = momPid();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => stateOf(pid), PATIENCE).toBeNull();
  run("qdel", "-W", "force", id);
  writeFileSync(join(folder, `done-${id}`), "");
  expect(cray.caps).toEqual({ ...ADMINS, 0: "300" });
  await vi.waitFor(() => execFileSync("pbs_mom", { stdio: "ignore" }), PATIENCE);
});

test("a job that is deleted by force leaves no cap", async () => {
  const id = await start(BOTH_HOSTS, "pcap_node=300");
  expect(cray.caps).toEqual({ 0: "300", 25: "300" });
  run("qdel", "-W", "force", id);
});

test("the node commands take the names of vnodes", async () => {
  const { stdout } = await execute([
    jobgauge,
    "cray",
    "status",
    "--vnodes",
    "node2,node1",
    "--json",
    "--config",
    config,
  ]);
  expect(stdout).toBe('{"nid":0,"state":"ready","vnodes":["node1"]}\n{"nid":25,"state":"ready","vnodes":["node2"]}\n');
});

test("a job runs once and to its end when jobgauge is missing", async () => {
  configureHook({ jobgauge: "/no/such/jobgauge" });
  await hookArrives();
  const id = await start(BOTH_HOSTS, "pcap_node=300");
  await finish(id);
  expect(attribute(id, "run_count")).toBe("1");
  expect(logOf(id)).toContain("/no/such/jobgauge");
});

test("and when capmc hangs", async () => {
  configureHook({ timeout_seconds: 10 });
  await hookArrives();
  cray.fail("get_node_energy_counter", "hang", 999);
  const id = await start(BOTH_HOSTS);
  await finish(id);
  expect(attribute(id, "run_count")).toBe("1");
  expect(attribute(id, "resources_used.energy")).toBeUndefined();
  expect(logOf(id)).toMatch(/no energy counter for nids 0,25: .*did not finish/);
});
