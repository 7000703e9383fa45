import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { peerUidIn } from "../../src/agent/metrics/peer.js";
import { Agent, TestNode } from "../harness/agent.js";
import { NOBODY, needsRoot, scratchFolder } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";
import { scrapeCommand } from "../harness/scrape.js";

const TOKEN = "a-token-of-some-length";
const idsIn = (text: string) => [...new Set(text.match(/(?<=jobid="|job_)\d+/g))].toSorted();

test("a local user sees only their own jobs, and root, a system account and a named reader see all", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  node.root.child(`slurm/uid_${NOBODY}/job_1`);
  node.root.child("slurm/uid_12345/job_2");
  const guard = ["--guard-pool", "1G", "--guard-dry-run", "--guard-state-dir", join(scratchFolder(), "guard")];
  const config = join(scratchFolder(), "jobgauge.toml");
  writeFileSync(config, '[guard]\nsqueue = "/bin/false"\n');
  const agent = await node.start("--dialect", "treydock", "--metrics-reader", "23456", "--config", config, ...guard);
  const expected = { 0: ["1", "2"], [NOBODY]: ["1"], 12_345: ["2"], 34_567: [], 120: ["1", "2"], 23_456: ["1", "2"] };
  for (const [uid, ids] of Object.entries(expected)) {
    const { stdout } = await execute(["setpriv", `--reuid=${uid}`, ...scrapeCommand(agent.url)]);
    expect(stdout).toContain("jobgauge_agent_jobs 2");
    expect(idsIn(stdout), `uid ${uid}`).toEqual(ids);
  }
});

test("with a token, another host is served only if it sends that", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  node.root.slurmJob(1);
  const file = join(scratchFolder(), "token");
  writeFileSync(file, `\ufeff${TOKEN}\r\n`);
  // The agent and the scraper each have a network of their own, and a cable between them.
  const command = node.command("--listen", "0.0.0.0:9306", "--token-file", file);
  const agent = await new Agent(["unshare", "--net", ...command]).ready();
  const cable = `ip link add near type veth peer name far netns $0; ip address add 192.0.2.2/24 dev near; ip link set near up
    nsenter --net --target $0 sh -ec 'ip address add 192.0.2.1/24 dev far; ip link set far up'
    for token in "" wrong ${TOKEN}; do "$@" "Authorization: Bearer $token"; done`;
  const scraper = ["unshare", "--net", "sh", "-ec", cable, String(agent.process.pid)];
  const { stdout, stderr } = await execute([...scraper, ...scrapeCommand("http://192.0.2.1:9306/metrics")]);
  expect(stdout.match(/(?<=HTTP\/1.1 )\d+|_running\{jobid="1"/g), stderr).toEqual([
    "401",
    "401",
    "200",
    '_running{jobid="1"',
  ]);
});

test("a peer is found in either table, and one that has closed its socket is not taken for root", () => {
  const ends = {
    localAddress: "::ffff:127.0.0.1",
    localPort: 9306,
    remoteAddress: "::ffff:127.0.0.1",
    remotePort: 41_922,
  };
  const row = (address: string, uid: number, inode: number) =>
    `   3: ${address}:A3C2 ${address}:245A 01 00000000:00000000 00:00000000 00000000  ${uid}        0 ${inode} 1\n`;
  expect(peerUidIn(row("0100007F", 1000, 52_817), ends)).toBe(1000);
  expect(peerUidIn(row("0000000000000000FFFF00000100007F", 1000, 52_817), ends)).toBe(1000);
  expect(peerUidIn(row("0100007F", 0, 0), ends)).toBeNull();
  expect(peerUidIn(row("0200007F", 0, 52_817), ends)).toBeUndefined();
});
