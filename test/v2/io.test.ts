import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { watch } from "../../src/api/index.js";
import { expectMiB, MiB, phaseOf } from "../harness/figures.js";
import { needsCgroups, scratchCgroup, scratchFolder } from "../harness/fixtures.js";
import { execute, summarize } from "../harness/process.js";

async function succeed(...command: string[]): Promise<string> {
  const result = await execute(command);
  expect(result, result.stderr).toMatchObject({ code: 0 });
  return result.stdout.trim();
}

test("what is written to a volume of the device mapper, on a loop device, on the disk, counts once", async (context) => {
  const image = join(scratchFolder(), "image");
  await succeed("modprobe", "--all", "loop", "dm_mod");
  await succeed("fallocate", "--length", "64M", image);
  const loop = await succeed("losetup", "--find", "--show", "--direct-io=on", image);
  onTestFinished(async () => {
    await succeed("dmsetup", "remove", "--noudevsync", "volume");
    await succeed("losetup", "--detach", loop);
  });
  await succeed("dmsetup", "create", "--noudevsync", "volume", "--table", `0 ${(64 * MiB) / 512} linear ${loop} 0`);

  const job = scratchCgroup(context).child("job");
  const gauge = watch({ cgroup: job.memoryDir });
  await succeed(
    ...job.enter(["dd", "if=/dev/zero", "of=/dev/dm-0", "bs=1M", "count=40", "oflag=direct", "conv=nocreat"]),
  );
  expectMiB((await gauge.stop()).io.writeBytes, 40);
  // The kernel itself counts it on each of the three.
  expect(job.read("io.stat").match(/wbytes=4\d{7} /g)).toHaveLength(3);
});

test("I/O on NFS, which io.stat lacks, is in the phase that did it", async (context) => {
  needsCgroups(context);
  const [exported, mounted] = [scratchFolder(), scratchFolder()];
  await succeed("dd", "if=/dev/zero", `of=${exported}/input`, "bs=1M", "count=30");
  await succeed("systemctl", "start", "nfs-server");
  onTestFinished(async () => {
    await execute(["umount", mounted]);
    await succeed("systemctl", "stop", "nfs-server");
  });
  await succeed("exportfs", "-o", "rw,no_root_squash,fsid=1", `127.0.0.1:${exported}`);
  await succeed("mount", "-t", "nfs", "-o", "vers=3,nolock", `127.0.0.1:${exported}`, mounted);

  const script = `cd ${mounted}; jobgauge-mark read; cat input >/dev/null; jobgauge-mark write; head -c 20M /dev/zero >output`;
  const summary = await summarize(["sh", "-c", script], "--scope", "command");
  const [read, write] = ["read", "write"].map((name) => phaseOf(summary, name).io);
  expectMiB(read?.readBytes, 30);
  expectMiB(read?.writeBytes, 0);
  expectMiB(write?.readBytes, 0);
  expectMiB(write?.writeBytes, 20);
});
