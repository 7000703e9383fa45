import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { drain, exits, gated, noted, type Site, test } from "./site.js";

function resultsFile(site: Site): string {
  const folder = join(site.runFolder, "hub");
  return join(folder, readdirSync(folder)[0] ?? "none");
}

/**
 * A hub counts a node as sick only if it is sick for every batch, so with other batches about its status shows nothing.
 */
const HIDE_SICK_NODES = `case "$*" in *status) "$real" "$@" | sed 's/sick?: .*/sick?: 0/'; exit;; esac`;

async function removeFromHub(site: Site, which: RegExp): Promise<void> {
  for (const [, id = ""] of (await site.cluster.parasol("list", "jobs")).matchAll(which)) {
    await site.cluster.parasol("remove", "job", id);
  }
}

// Tests start in order, five at a time, so those that wait longest come first.
test("a hub that stays down is an error that says how to carry on", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver({ heartbeatMs: 100 });
  await site.cluster.stopHub();
  await driver.submit({ id: "a", command: noted("a") });
  const down = { code: "SERVICE_DOWN", message: expect.stringContaining("hub on localhost does not answer") };
  await expect(site.driver({ dir: `${site.dir}2` })).rejects.toMatchObject(down);
  await expect(driver.next()).rejects.toMatchObject({ ...down, message: expect.stringContaining("Nothing is lost") });
  await driver.close();
  await site.cluster.startHub();
  expect(await exits(await site.driver())).toEqual(["a 0"]);
});

test("a submission that a paused hub accepts after the client has given up runs once", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const driver = await site.driver();
  site.cluster.signalHub("SIGSTOP");
  await driver.submit({ id: "a", command: `${noted("a")}; sleep 0.5` });
  await expect.poll(() => site.warnings).toEqual([expect.stringContaining("does not answer")]);
  site.cluster.signalHub("SIGCONT");
  expect(await exits(driver)).toEqual(["a 0"]);
  await expect.poll(() => site.cluster.listed()).toEqual([]);
  expect(site.starts()).toEqual(["a"]);
});

test("if no node can start the wrapper, the driver says where to look and leaves nothing queued", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const driver = await site.driver({ heartbeatMs: 100, program: site.meddler(HIDE_SICK_NODES) });
  rmSync(join(site.runFolder, "wrapper.sh"));
  await driver.submit({ id: "a", command: noted("a") });
  const message = expect.stringMatching(/no node can start a job.*on localhost: see \S+\.err there.*Check that/);
  await expect(driver.next()).rejects.toMatchObject({ code: "REQUEST_REFUSED", message });
  expect(await site.cluster.listed()).toEqual([]);
  await driver.close();
  expect(await exits(await site.driver())).toEqual(["a 0"]);
});

test("a submission counts only if the client prints an id", async ({ expect, startSite }) => {
  const site = await startSite();
  const program = site.meddler(
    `case "$*" in *"add job"*) mkdir ${site.cluster.folder}/once 2>/dev/null && exit 0;; esac`,
  );
  // No search comes to the rescue.
  const driver = await site.driver({ program, heartbeatMs: 3_600_000 });
  await Promise.all(["a", "b"].map((id) => driver.submit({ id, command: noted(id) })));
  expect(await exits(driver)).toEqual(["a 0", "b 0"]);
});

test("a listing whose answer is lost, as when the hub dies in it, does not hold up results for minutes", async ({
  expect,
  startSite,
}) => {
  const site = await startSite();
  const hang = `mkdir "${site.cwd}/once" 2>/dev/null && echo $$ >"${site.cwd}/client" && exec sleep 1000`;
  const program = site.meddler(`case "$*" in *"list jobs") ${hang};; esac`);
  const driver = await site.driver({ program, searchIntervalMs: 100 });
  await driver.submit({ id: "a", command: gated("a") });
  await expect.poll(() => site.lines("client")).toHaveLength(1);
  site.write("go");
  expect(await exits(driver)).toEqual(["a 0"]);
  await expect.poll(() => existsSync(`/proc/${site.lines("client")[0]}`)).toBe(false);
});

test("a hub that restarts under the driver keeps its running job and is given the queued ones again", async ({
  expect,
  startSite,
}) => {
  const site = await startSite(1);
  const driver = await site.driver();
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  for (const id of "bc") await driver.submit({ id, command: noted(id) });
  await expect.poll(() => site.cluster.listed()).toHaveLength(3);
  await site.cluster.stopHub();
  await site.cluster.startHub();
  await expect.poll(() => site.cluster.listed(), { interval: 100 }).toHaveLength(3);
  site.write("go");
  expect(await exits(driver)).toEqual(["a 0", "b 0", "c 0"]);
  expect(site.starts()).toEqual(["a", "b", "c"]);
  expect(site.warnings).toContain("the hub no longer has 2 jobs that never started; resubmitting");
});

test.for([
  ["the launcher", {}],
  ["sh alone", { launcher: "/no/such/jobgauge" }],
] as const)(
  "with %s, a job on a node that the hub takes for dead is not run again",
  async ([, options], { expect, startSite }) => {
    const site = await startSite();
    const driver = await site.driver({ ...options, searchIntervalMs: 100 });
    await driver.submit({ id: "long", command: gated("long") });
    await driver.submit({ id: "short", command: gated("short", "go-short") });
    await site.started("long", "short");
    await site.cluster.stopHub();
    site.write("go-short");
    // A result needs no hub.
    expect(await driver.next()).toMatchObject({ id: "short" });
    await site.cluster.startHub();
    expect(await site.cluster.listed()).toEqual([]);

    await driver.submit({ id: "late", command: noted("late") });
    await expect.poll(() => site.warnings).toContainEqual(expect.stringContaining("no live machine"));
    // By then the job is older than the four heartbeats that it may be silent for.
    await expect.poll(async () => (await driver.running())[0]?.runSeconds).toBeGreaterThan(2.5);
    await driver.kill(["late"]);
    site.write("go");
    expect(await drain(driver)).toMatchObject([{ id: "long", exit: { code: 0 }, losses: 0 }]);
    expect(site.starts()).toEqual(["long", "short"]);
  },
);

test("a job that is lost with its node runs again, but not for ever", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver({ heartbeatMs: 100 });
  await driver.submit({ id: "a", command: gated("a") });
  for (const starts of ["a", "aa", "aaa"]) {
    await site.started(...starts.split(""));
    await site.cluster.crash();
    await site.cluster.start();
  }
  const exit = { code: null, signal: null };
  expect(await drain(driver)).toMatchObject([{ exit, losses: 2, note: "it was lost 3 times, lastly on localhost" }]);
});

test("when someone else removes jobs, the queued one is submitted again and the running one has failed", async ({
  expect,
  startSite,
}) => {
  const site = await startSite(1);
  const driver = await site.driver();
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  await driver.submit({ id: "b", command: noted("b") });
  await expect.poll(() => site.cluster.listed()).toHaveLength(2);
  await removeFromHub(site, /^(\d+) +none/gm);
  await removeFromHub(site, /^(\d+) +localhost/gm);
  expect(await exits(driver)).toEqual(["a SIGTERM", "b 0"]);
});

test("the regular search finds a lost job when a busy hub shows no sign of trouble", async ({ expect, startSite }) => {
  const site = await startSite(1);
  for (let count = 0; count < 3; count++) await site.cluster.parasol("-cpu=64", "add", "job", "true");
  const driver = await site.driver({ searchIntervalMs: 500 });
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  await driver.submit({ id: "b", command: noted("b") });
  await expect.poll(() => site.cluster.listed()).toHaveLength(5);
  await removeFromHub(site, /^(\d+) +none.*wrapper/gm);
  site.write("go");
  expect(await exits(driver)).toEqual(["a 0", "b 0"]);
});

test("a size that no machine of a busy cluster has is warned of at once", async ({ expect, startSite }) => {
  const site = await startSite();
  // Some machine has 64 CPUs, says this hub. It may be a dead one.
  const program = site.meddler(
    `case "$*" in *plan) "$real" "$@" | sed 's/Cpu=4/Cpu=64/; s/busy 0/busy 1/'; exit;; esac`,
  );
  const driver = await site.driver({ program });
  await driver.submit({ command: "true", cpus: 64 });
  await expect.poll(() => site.warnings).toEqual([expect.stringMatching(/waiting for 64 CPUs.*no live machine/)]);
});

test("jobs that kill their wrappers make the node sick, and all are still reported", async ({ expect, startSite }) => {
  const site = await startSite(1);
  const driver = await site.driver();
  for (const id of "abcde") await driver.submit({ id, command: `${noted(id)}; kill -KILL $PPID` });
  expect(await exits(driver)).toEqual(["a SIGKILL", "b SIGKILL", "c SIGKILL", "d SIGKILL", "e SIGKILL"]);
  expect(site.starts()).toEqual(["a", "b", "c", "d", "e"]);
  expect(site.warnings).toEqual([expect.stringContaining("the hub had given up on the batch")]);
});

test("a job that joins a batch after its only node fell sick is not left waiting", async ({ expect, startSite }) => {
  const site = await startSite();
  const countFailures = `cat ${site.dir}/run-*/hub/* | grep -c '^9 '`;
  const noteSearch = `case "$*" in *"list jobs") ${countFailures} >>"${site.cwd}/searches";; esac`;
  const driver = await site.driver({ program: site.meddler(`${HIDE_SICK_NODES}\n${noteSearch}`) });
  await driver.submit({ id: "other size", command: gated("other"), cpus: 2 });
  await site.started("other");
  for (const id of "abc") await driver.submit({ id, command: "kill -KILL $PPID" });
  for (const _ of "abc") await driver.next();
  // The search that these failures bring on finds nothing queued.
  await expect.poll(() => site.lines("searches")).toContain("3");
  await driver.submit({ id: "late", command: "true" });
  expect(await driver.next({ timeoutMs: 30_000 })).toMatchObject({ id: "late", exit: { code: 0 } });
});

test("a batch that the hub has declared sick is revived, and its dropped jobs run once", async ({
  expect,
  startSite,
}) => {
  const site = await startSite(26);
  const driver = await site.driver();
  const names = Array.from({ length: 26 }, (_, index) => `bad${index}`);
  for (const id of names) await driver.submit({ id, command: `${gated(id)}; kill -KILL $PPID` });
  await site.started(...names);
  await driver.submit({ id: "good", command: noted("good") });
  await expect.poll(() => site.cluster.listed()).toHaveLength(27);
  // The driver is held up, so that it cannot step in before the twenty-fifth failure.
  await driver.close();
  site.write("go");
  await expect.poll(() => readFileSync(resultsFile(site), "utf8").match(/^9 /gm)?.length).toBe(26);
  const reported = await exits(await site.driver());
  expect(reported.toSorted()).toEqual([...names.map((id) => `${id} SIGKILL`), "good 0"].toSorted());
  expect(site.starts()).toEqual([...names, "good"].toSorted());
});

test("a submission that the hub refuses as sick is made again", async ({ expect, startSite }) => {
  const site = await startSite(25);
  const driver = await site.driver();
  await driver.submit({ id: "first", command: "true" });
  await driver.next();
  await expect.poll(() => site.cluster.listed()).toEqual([]);
  site.write("fail.sh", `${gated("bad")}; exit 1`);
  writeFileSync(join(site.cluster.folder, "fail.sh"), `cd "${site.cwd}"; . ./fail.sh`);
  const add = [`-results=${resultsFile(site)}`, "add", "job", "sh", "fail.sh"];
  for (let count = 0; count < 25; count++) await site.cluster.parasol(...add);
  await site.cluster.parasol("ping");
  await expect.poll(() => site.starts()).toHaveLength(25);
  site.write("go");
  await expect.poll(() => site.cluster.listed()).toEqual([]);
  await expect(site.cluster.parasol(...add)).rejects.toThrow("sick batch?");

  await driver.submit({ id: "second", command: "true" });
  expect(await exits(driver)).toEqual(["second 0"]);
});

test("no damage to the hub's results file loses, repeats or invents a result", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  await driver.submit({ id: "a", command: "exit 1" });
  await driver.submit({ id: "b", command: gated("b") });
  expect(await driver.next()).toMatchObject({ id: "a" });
  await site.started("b");
  await expect.poll(() => site.cluster.listed()).toHaveLength(1);

  const file = resultsFile(site);
  const line = readFileSync(file, "utf8");
  const failureOfB = line.replace(/^0/, "9").replace(/1\.1'/, "2.1'");
  const junk = [
    line,
    line.replace(/1\.1'/, "77.1'"),
    "\0\xff\n\n",
    `${"x".repeat(100_000)}\n`,
    failureOfB,
    line.slice(0, 40),
  ];
  appendFileSync(file, junk.join(""));
  expect(await driver.next({ timeoutMs: 400 })).toBeNull();
  rmSync(file);
  site.write("go");
  expect(await exits(driver)).toEqual(["b 0"]);
  expect(site.starts()).toEqual(["b"]);
});
