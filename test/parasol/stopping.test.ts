// Stopping a batch must cost other users nothing.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Driver } from "../../src/api/parasol.js";
import { stateOf } from "../harness/process.js";
import { exits, gated, type Site, test } from "./site.js";

const OTHERS = ["other-1", "other-2", "other-3"];
/** With so long a heartbeat, a slow host cannot make the driver lose patience with a wrapper. */
const heartbeatMs = 20_000;

async function kill(_: Site, driver: Driver): Promise<void> {
  await driver.kill(await driver.issued());
}

async function beginAnew(site: Site, driver: Driver): Promise<void> {
  await driver.close();
  await site.driver({ heartbeatMs, fresh: true });
}

for (const [way, stop, jobs] of [
  // This is more than the head of a queue, and more than one removal can name.
  ["kill()", kill, 75],
  ["a fresh run", beginAnew, 6],
] as const) {
  test(`${way} leaves every job of another batch to run`, async ({ expect, startSite }) => {
    const site = await startSite(2);
    const { cluster } = site;
    const driver = await site.driver({ heartbeatMs });
    for (let job = 0; job < jobs; job++) await driver.submit({ command: gated("ours") });
    await site.started("ours", "ours");
    await expect.poll(() => cluster.listed()).toHaveLength(jobs);
    for (const name of OTHERS) await cluster.parasol("add", "job", `touch ${name}`);
    await cluster.parasol("ping");

    await stop(site, driver);
    expect((await cluster.listed()).filter((command) => command.includes("wrapper.sh"))).toEqual([]);
    await cluster.parasol("ping");
    await expect.poll(() => OTHERS.filter((name) => existsSync(join(cluster.folder, name)))).toEqual(OTHERS);
    expect(site.starts()).toEqual(["ours", "ours"]);
  });
}

test("killing a running job lets the next job of its own batch run", async ({ expect, startSite }) => {
  const site = await startSite(1);
  const driver = await site.driver({ heartbeatMs });
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  await driver.submit({ id: "b", command: "true" });
  await expect.poll(() => site.cluster.listed()).toHaveLength(2);
  await site.cluster.parasol("ping");
  expect(await driver.kill(["a"])).toEqual(["a"]);
  expect(await exits(driver)).toEqual(["b 0"]);
});

test("a job that the node has dropped is removed from the hub in the end", async ({ expect, startSite }) => {
  const site = await startSite(2);
  await site.cluster.crash();
  await site.cluster.start(1);
  const driver = await site.driver();
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  await driver.submit({ id: "dropped", command: "true" });
  await expect.poll(async () => (await site.cluster.parasol("list", "jobs")).match(/ localhost /g)).toHaveLength(2);
  expect(await driver.kill(["dropped"])).toEqual(["dropped"]);
  expect(await site.cluster.listed()).toHaveLength(1);
});

test("a driver that is closed in the middle of a kill still stops the job", async ({ expect, startSite }) => {
  const site = await startSite();
  const driver = await site.driver();
  await driver.submit({ id: "a", command: gated("a") });
  await site.started("a");
  await Promise.allSettled([driver.kill(["a"]), driver.close()]);
  await expect.poll(() => stateOf(Number(site.lines("a.pid")[0]))).toBeNull();
});
