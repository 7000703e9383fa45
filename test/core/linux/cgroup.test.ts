import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parseCpuList } from "../../../src/core/linux/cgroup/cpuset.js";
import { cgroupOfProcess, readCgroupHost } from "../../../src/core/linux/cgroup/host.js";
import { cgroupAtDir } from "../../../src/core/linux/cgroup/locate.js";
import { parseMembership } from "../../../src/core/linux/cgroup/membership.js";
import { parseMounts } from "../../../src/core/linux/cgroup/mounts.js";
import { scratchFolder } from "../../harness/fixtures.js";

const captured = (file: string): string =>
  readFileSync(join(import.meta.dirname, "../../fixtures/cgroup", file), "utf8");

/** A host made of plain files. `mounts` are a root, a place beneath the folder, and the rest of the line. */
function hostWith(mounts: [string, string, string][], files: Record<string, string>, flags = "rw") {
  const top = scratchFolder();
  const mountinfo = mounts
    .map(([root, place, rest]) => `1 2 0:3 ${root} ${top}/${place} ${flags} shared:4 - ${rest}\n`)
    .join("");
  for (const [path, text] of Object.entries({ "proc/self/mountinfo": mountinfo, ...files })) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), text);
  }
  return { top, host: readCgroupHost(join(top, "proc")) };
}

const V1: [string, string, string][] = [
  ["/", "memory", "cgroup cgroup rw,memory"],
  ["/", "cpu,cpuacct", "cgroup cgroup rw,cpu,cpuacct"],
];

test("the mounts of a hybrid host and of a v2 host are read", () => {
  const hybrid = parseMounts(captured("v1/mountinfo"));
  expect(hybrid).toHaveLength(10);
  expect(hybrid).toContainEqual({
    version: 1,
    root: "/",
    mountPoint: "/sys/fs/cgroup/memory",
    options: ["rw", "memory"],
  });
  expect(parseMounts(captured("v2/mountinfo"))).toMatchObject([{ version: 2, mountPoint: "/sys/fs/cgroup" }]);
});

test("a space in a mount point is decoded, and a mount that is covered is dropped", () => {
  const line = (root: string) => `1 2 0:3 ${root} /my\\040cgroups rw - cgroup2 none rw\n`;
  expect(parseMounts(line("/a") + line("/b"))).toMatchObject([{ root: "/b", mountPoint: "/my cgroups" }]);
});

test("a process can be at a different path under each controller", () => {
  expect(Object.fromEntries(parseMembership(captured("v1/proc_self_cgroup")))).toMatchObject({
    memory: "/jobs/demo",
    cpu: "/",
    "": "/jobs/demo",
  });
  expect(Object.fromEntries(parseMembership("3:cpu,cpuacct:/a:b\n"))).toEqual({ cpu: "/a:b", cpuacct: "/a:b" });
});

test("in a container, the mount's root is taken off the path", () => {
  const { top, host } = hostWith([["/docker/abc", "memory", "cgroup cgroup rw,memory"]], {
    "proc/self/cgroup": "4:memory:/docker/abc/inner\n",
    "memory/inner/tasks": "",
  });
  expect(cgroupOfProcess(host, "self")).toEqual({
    version: 1,
    memory: { path: "/docker/abc/inner", dir: `${top}/memory/inner` },
    cpu: null,
  });
});

test("a cgroup outside our namespace is not mistaken for one inside it", () => {
  const { host } = hostWith(V1, { "proc/self/cgroup": "4:memory:/../other\n", "memory/other/tasks": "" });
  expect(cgroupOfProcess(host, "self")).toBeNull();
});

test.for([
  { given: "/", path: "/task_1" },
  { given: "/../task_0", path: "/task_0" },
  { given: "/../../../step_1/user/task_0", path: undefined },
])("where Enroot has mounted the parent of its namespace, $given is $path", ({ given, path }) => {
  const files = {
    "proc/77/cgroup": `0::${given}\n`,
    "cgroup/cgroup.controllers": "cpu memory\n",
    "cgroup/task_0/cgroup.procs": "76\n",
    "cgroup/task_1/cgroup.procs": "77\n",
  };
  const { top, host } = hostWith([["/..", "cgroup", "cgroup2 cgroup2 rw"]], files, "ro,nosuid");
  expect(cgroupOfProcess(host, 77)?.memory).toEqual(path && { path, dir: `${top}/cgroup${path}` });
});

test("a v2 mount without the memory controller counts no memory", () => {
  const mounts: typeof V1 = [["/", "unified", "cgroup2 cgroup2 rw"]];
  expect(hostWith(mounts, { "unified/cgroup.controllers": "cpu pids\n" }).host.memory).toBeNull();
  expect(hostWith(mounts, { "unified/cgroup.controllers": "cpu memory\n" }).host.memory?.version).toBe(2);
});

test("a hybrid host without cpuacct has its CPU time in the v2 hierarchy", () => {
  const { top, host } = hostWith(
    [
      ["/", "memory", "cgroup cgroup rw,memory"],
      ["/", "unified", "cgroup2 cgroup2 rw"],
    ],
    {
      "memory/job/tasks": "",
      "unified/job/cpu.stat": "",
    },
  );
  expect(cgroupAtDir(host, `${top}/memory/job`)).toMatchObject({ version: 1, cpu: { dir: `${top}/unified/job` } });
});

test.for([
  { cpuPath: "/elsewhere/job/task", found: "/elsewhere/job" },
  { cpuPath: "/user.slice/session", found: undefined },
])("with its process at $cpuPath under cpuacct, a job's CPU time is at $found", ({ cpuPath, found }) => {
  const { top, host } = hostWith(V1, {
    "memory/jobs/job/task/cgroup.procs": "77\n",
    "proc/77/cgroup": `4:memory:/jobs/job/task\n3:cpu,cpuacct:${cpuPath}\n`,
    [`cpu,cpuacct${cpuPath}/tasks`]: "",
  });
  expect(cgroupAtDir(host, `${top}/memory/jobs/job`).cpu?.path).toBe(found);
});

test("a list of CPUs is counted", () => {
  expect(["0", "0-3,8,10-11", "", "max"].map(parseCpuList)).toEqual([[0], [0, 1, 2, 3, 8, 10, 11], null, null]);
});
