// The callback, under a real ansible-playbook.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { root, workload } from "../../harness/build-workload.js";
import { version } from "../../harness/cgroups.js";
import { needsProgram, scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { childrenOf, execute, Running, runCommand, stateOf, summaryIn } from "../../harness/process.js";

beforeEach((context) => void needsProgram(context, "ansible-playbook"));

const PLAYBOOK = ["ansible-playbook", "-i", "localhost,", "play.json"];
const ENABLED = { ANSIBLE_CALLBACK_PLUGINS: join(root, "integrations/ansible"), ANSIBLE_CALLBACKS_ENABLED: "jobgauge" };

const task = (name: string, ...steps: string[]) => ({ name, command: [workload, ...steps].join(" ") });

/** The options for running a play in a folder of its own, which is also its home and holds its temporary files. */
function playing(play: object, settings: Record<string, string> = {}) {
  const cwd = join(scratchFolder(), "play");
  mkdirSync(join(cwd, "tmp"), { recursive: true });
  writeFileSync(
    join(cwd, "play.json"),
    JSON.stringify([{ hosts: "all", connection: "local", gather_facts: false, ...play }]),
  );
  const env = {
    ...process.env,
    HOME: cwd,
    TMPDIR: join(cwd, "tmp"),
    LC_ALL: "C.UTF-8",
    PYTHONDONTWRITEBYTECODE: "1",
    ANSIBLE_REMOTE_TMP: join(cwd, "remote"),
    ANSIBLE_PYTHON_INTERPRETER: "python3",
    ...settings,
  };
  return { cwd, env };
}

/** MiB by task, checked against the layout of cgroup_memory_recap. */
function recapIn(output: string): Record<string, number> {
  const [, maximum, rows = ""] =
    /CGROUP MEMORY RECAP \*+\nExecution Maximum: (\d+\.\d\d)MB\n\n((?:.+MB\n)*)/.exec(output) ?? [];
  expect(maximum, output).toBeDefined();
  const peaks = Array.from(rows.matchAll(/^(.*) \([\da-f-]{36}\): (\d+\.\d\d)MB$/gm), ([, name, size]) => [
    name,
    Number(size),
  ]);
  return { maximum: Number(maximum), ...Object.fromEntries(peaks) };
}

/** Ansible's own processes come on top of the workload's memory. */
function expectAbout(mebibytes: number | undefined, workloadMiB: number): void {
  expect(mebibytes).toBeGreaterThan(workloadMiB + 10);
  expect(mebibytes).toBeLessThan(workloadMiB + 120);
}

test("under jobgauge run it needs only its name, keeps the user's plugins, and has none of the old faults", async () => {
  const options = playing({
    tasks: [
      task("large", "take:400", "spin:100"),
      task("cache", "cache:300:file"),
      { name: "very fast", meta: "noop" },
      { ...task("notifies"), notify: "handles" },
    ],
    handlers: [task("handles", "take:250", "spin:100")],
  });
  mkdirSync(join(options.cwd, "mine"));
  writeFileSync(
    join(options.cwd, "ansible.cfg"),
    "[defaults]\r\ncallback_plugins = ./mine ; ours\r\ncallbacks_enabled = jobgauge\r\n",
  );
  writeFileSync(
    join(options.cwd, "mine/hello.py"),
    "from ansible.plugins.callback import CallbackBase\nclass CallbackModule(CallbackBase):\n  def v2_playbook_on_stats(self, stats): print('hello from mine')\n",
  );
  const result = await execute(runCommand(PLAYBOOK), options);
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining("hello from mine") });

  const recap = recapIn(result.stdout);
  for (const [name, size] of Object.entries({
    maximum: 400,
    large: 400,
    cache: 0,
    "very fast": 0,
    notifies: 0,
    handles: 250,
  })) {
    expectAbout(recap[name], size);
  }
  const { phases } = summaryIn(result);
  expect(phases.map(({ name }) => name)).toEqual(["large", "cache", "very fast", "notifies", "handles"]);
  for (const { name, memory } of phases) expect(memory.peakNeededBytes / 2 ** 20).toBeCloseTo(recap[name] ?? 0, 1);
});

test("under jobgauge run, a JSON callback's output stays JSON and the tasks are still phases", async () => {
  const options = playing({ tasks: [{ name: "only", debug: {} }] }, { ANSIBLE_STDOUT_CALLBACK: "as_json" });
  mkdirSync(join(options.cwd, "callback_plugins"));
  writeFileSync(
    join(options.cwd, "callback_plugins/as_json.py"),
    "import json\nfrom ansible.plugins.callback import CallbackBase\nclass CallbackModule(CallbackBase):\n  CALLBACK_TYPE = 'stdout'\n  def v2_playbook_on_stats(self, stats): print(json.dumps(stats.ok))\n",
  );
  const result = await execute(runCommand(PLAYBOOK), options);
  // The summary, which the test has asked for, follows at once.
  expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\{"localhost": 1\}\n\{\n {2}"schema"/) });
  expect(summaryIn(result).phases.map(({ name }) => name)).toEqual(["only"]);

  const env = { ...options.env, JOBGAUGE_ANSIBLE_RECAP: "true" };
  expect(recapIn((await execute(runCommand(PLAYBOOK), { ...options, env })).stdout)).toHaveProperty("only");
});

test("simply enabled, it starts its own watch and leaves nothing behind", async () => {
  const settings = { ...ENABLED, JOBGAUGE_ANSIBLE_WATCH_OPTIONS: "--summary 'my play.json'" };
  const options = playing({ tasks: [task("large\n\u001b[2J", "take:300", "spin:200"), task("small")] }, settings);
  const result = await execute(PLAYBOOK, options);
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expectAbout(recapIn(result.stdout)["large\\n\\x1b[2J"], 300);
  expectAbout(recapIn(result.stdout).small, 0);
  expect(JSON.parse(readFileSync(join(options.cwd, "my play.json"), "utf8")).phases).toHaveLength(2);
  expect(readdirSync(join(options.cwd, "tmp"))).toEqual([]);
});

test("the old settings locate the cgroup, whose watermark is left alone, and a setting selects charged", async (context) => {
  const cgroup = scratchCgroup(context);
  const watermark = version === 1 ? "memory.max_usage_in_bytes" : "memory.peak";
  const settings = {
    ...ENABLED,
    CGROUP_MAX_MEM_FILE: join(cgroup.memoryDir, watermark),
    JOBGAUGE_ANSIBLE_MEMORY: "charged",
  };
  const tasks = [task("cache", "cache:300:file"), { name: "removes", command: "rm file" }, task("after")];
  const recap = recapIn((await execute(cgroup.enter(PLAYBOOK), playing({ tasks }, settings))).stdout);
  expect(recap.cache).toBeGreaterThan(300);
  expect(recap.after).toBeLessThan(200);
  expect(Number(cgroup.read(watermark))).toBeGreaterThan(300 * 2 ** 20);
});

test.for([
  [{ CGROUP_CUR_MEM_FILE: "mistyped/memory.usage_in_bytes" }, /no\s+cgroup\s+at/],
  [{ JOBGAUGE_ANSIBLE_COMMAND: "nosuchjobgauge" }, /nosuchjobgauge/],
] as const)("with %j it warns, makes nothing and lets the play run", async ([settings, warning]) => {
  const options = playing({ tasks: [task("small")] }, { ...ENABLED, ...settings });
  const result = await execute(PLAYBOOK, options);
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(warning) });
  expect(result.stdout).not.toContain("MB");
  expect(readdirSync(options.cwd)).not.toContain("mistyped");
});

test("an error in the middle of a playbook does not hang", async () => {
  const tasks = [{ ...task("small"), notify: "no such handler" }];
  const options = playing({ tasks }, ENABLED);
  expect(await execute(PLAYBOOK, options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no such handler"),
  });
  expect(readdirSync(join(options.cwd, "tmp"))).toEqual([]);
});

test("its watch of a cgroup ends when Ansible is killed", async (context) => {
  const cgroup = scratchCgroup(context);
  const settings = { ...ENABLED, CGROUP_CUR_MEM_FILE: join(cgroup.memoryDir, "memory.stat") };
  const play = new Running(
    cgroup.enter(PLAYBOOK),
    playing({ tasks: [{ name: "waits", command: "sleep 1000" }] }, settings),
  );
  await play.until("waits");
  const watch = childrenOf(play.pid).find(({ pid }) =>
    readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("--mark-socket"),
  );
  expect(stateOf(watch?.pid ?? 0)).not.toBeNull();
  play.child.kill("SIGKILL");
  await expect.poll(() => stateOf(watch?.pid ?? 0)).toBeNull();
});
