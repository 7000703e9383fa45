import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { watch } from "../../src/api/index.js";
import { expectMiB, MiB } from "../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../harness/fixtures.js";
import { execute } from "../harness/process.js";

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
