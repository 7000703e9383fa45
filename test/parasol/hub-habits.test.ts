// The traps that the driver is built around. Passing on the real Parasol too shows that the stand-in has them right.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stateOf } from "../harness/process.js";
import { type Site, test } from "./site.js";

/** Returns the hub's id. */
async function add({ cluster }: Site, command: string, ...options: string[]): Promise<string> {
  const id = await cluster.parasol("-printId", ...options, "add", "job", command);
  await cluster.parasol("ping");
  return id.trim();
}

function read({ cluster }: Site, name: string): string {
  const path = join(cluster.folder, name);
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

test("there is no shell, a status is raw, and a command is written out unescaped", async ({ expect, startSite }) => {
  const site = await startSite(1);
  writeFileSync(join(site.cluster.folder, "three"), "exit 3");
  await add(site, "printf [%s] 'a  b' $HOME\n$JOB_ID", "-out=out");
  await add(site, "sh three");
  await add(site, "no-such-program");
  await expect.poll(() => read(site, "results").match(/^\d+(?= localhost)/gm)).toEqual(["0", "768", "256"]);
  expect(read(site, "out")).toBe("['a][b'][$HOME][1]");
  expect(read(site, "results")).toContain("'printf [%s] 'a  b' $HOME\n$JOB_ID'\n");
});

test("a long command is cut short, and a longer one is refused", async ({ expect, startSite }) => {
  const site = await startSite();
  const refusal = await add(site, "x".repeat(2000), "-out=out").catch(String);
  const overhead = Number(/has (\d+) bytes, but can only be 1420/.exec(refusal)?.[1]) - 2000;
  const padding = "x".repeat(1419 - overhead - "echo ".length);
  await add(site, `echo ${padding}`, "-out=out");
  await expect.poll(() => read(site, "out")).toMatch(/^x{1000,}\n$/);
  expect(read(site, "out").length).toBeLessThan(padding.length);
});

test("a job that fits nowhere is accepted, and holds up its whole batch", async ({ expect, startSite }) => {
  const site = await startSite();
  await site.cluster.parasol("add", "job", "echo small");
  await add(site, "echo large", "-cpu=64");
  await add(site, "true", `-results=${site.cluster.folder}/other`);
  await expect.poll(() => read(site, "other")).not.toBe("");
  expect(await site.cluster.listed()).toEqual(["echo small", "echo large"]);
});

test("after three failures a node is shunned, until `clear sick`", async ({ expect, startSite }) => {
  const site = await startSite(1);
  for (const command of ["false", "false", "false", "true"]) await add(site, command);
  await expect.poll(() => site.cluster.parasol("list", "sick")).toMatch(/^localhost\n/);
  expect(await site.cluster.listed()).toEqual(["true"]);
  await site.cluster.parasol("clear", "sick");
  await site.cluster.parasol("ping");
  await expect.poll(() => read(site, "results")).toContain("'true'");
});

test("a removed job leaves the list at once, and may live on", async ({ expect, startSite }) => {
  const site = await startSite();
  writeFileSync(join(site.cluster.folder, "stubborn"), "trap 'echo TERM' TERM; echo $$; while :; do sleep 0.1; done");
  const id = await add(site, "sh stubborn", "-out=out");
  await expect.poll(() => read(site, "out")).toMatch(/^\d+\n/);
  await site.cluster.parasol("remove", "job", id);
  await expect.poll(() => read(site, "out")).toContain("TERM");
  expect(await site.cluster.listed()).toEqual([]);
  expect(stateOf(Number.parseInt(read(site, "out"), 10))).not.toBeNull();
  expect(read(site, "results")).toBe("");
});

test("one word can name several jobs to remove", async ({ expect, startSite }) => {
  const site = await startSite();
  const ids: string[] = [];
  for (const name of ["a", "b", "c"]) ids.push(await add(site, name, "-cpu=64"));
  await site.cluster.parasol("remove", "job", `${ids[2]} ${ids[0]}`);
  expect(await site.cluster.listed()).toEqual(["b"]);
});

test("a node that is full drops a job, and the hub goes on listing it as running", async ({ expect, startSite }) => {
  const site = await startSite(3);
  const { cluster } = site;
  await cluster.crash();
  await cluster.start(1);
  writeFileSync(join(cluster.folder, "wait"), "echo started; until [ -e go ]; do sleep 0.05; done");
  await add(site, "sh wait", "-out=out");
  await expect.poll(() => read(site, "out")).toBe("started\n");
  await add(site, "touch dropped");
  await expect.poll(() => read(site, "paraNode.log")).toContain("Trying to run when busy");
  writeFileSync(join(cluster.folder, "go"), "");
  await expect.poll(() => cluster.parasol("list", "jobs")).toMatch(/^\d+ +localhost .* touch dropped\n$/);
  expect(existsSync(join(cluster.folder, "dropped"))).toBe(false);
});

test("a restart drops the queue, moves the ids on and redirects results", async ({ expect, startSite }) => {
  const site = await startSite(1);
  const { cluster } = site;
  writeFileSync(join(cluster.folder, "wait"), "echo started; until [ -e go ]; do sleep 0.05; done");
  await add(site, "sh wait", "-out=out");
  await add(site, "echo queued");
  await expect.poll(() => read(site, "out")).toBe("started\n");
  await cluster.stopHub();
  await expect(add(site, "true")).rejects.toMatchObject({ signal: "SIGSEGV" });
  await cluster.startHub();
  expect(await cluster.listed()).toEqual(["sh wait"]);
  writeFileSync(join(cluster.folder, "go"), "");
  await expect.poll(() => read(site, "para.results")).toMatch(/ \(null\) 'sh wait'\n$/);
  expect(Number(await add(site, "true"))).toBeGreaterThan(100_000);
});

test("a results file that is deleted does not come back", async ({ expect, startSite }) => {
  const site = await startSite();
  await add(site, "true");
  await expect.poll(() => read(site, "results")).not.toBe("");
  rmSync(join(site.cluster.folder, "results"));
  await add(site, "true");
  await expect.poll(() => site.cluster.listed()).toEqual([]);
  expect(read(site, "results")).toBe("");
});

test("white space in a path brings the hub down", async ({ expect, startSite }) => {
  const site = await startSite();
  mkdirSync(join(site.cluster.folder, "a b"));
  // This client never returns.
  site.execute([
    site.cluster.program,
    `-dir=${site.cluster.folder}`,
    `-results=${site.cluster.folder}/a b/r`,
    "add",
    "job",
    "true",
  ]);
  await expect.poll(() => site.cluster.hubIsUp).toBe(false);
});
