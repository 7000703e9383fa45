// gpu-reader by itself. native/core/gpu/round.hpp says what its lines mean.
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { FakeNode } from "../../harness/energy.js";
import { MiB } from "../../harness/figures.js";
import { needsRoot } from "../../harness/fixtures.js";
import { gpuReader, MANAGED, StandInGpus, withManagedMemory } from "../../harness/gpus.js";
import { HOLD } from "../../harness/holding.js";
import { execute, Running } from "../../harness/process.js";

const command = ({ dir }: FakeNode, periodMs: number): string[] => [
  gpuReader,
  `${periodMs}`,
  "power",
  dir,
  `${dir}/proc`,
];

async function linesOf(node: FakeNode): Promise<string[]> {
  const { stdout } = await execute(command(node, 0), { env: node.env });
  return stdout.split("\n").filter((line) => /^(gpu|process)/.test(line));
}

test("a MIG instance is a GPU that has no busy time, and one that is kept from us is left out", async () => {
  const node = new StandInGpus([
    "gpu GPU-split 8 50 400",
    "mig MIG-small 1",
    "process 70 -1 10",
    "mig MIG-large 3",
    "gpu GPU-denied 8 0 60 denied",
    "gpu GPU-plain 8 30 60 no-power",
    "process 71 2 30",
    "process 71 2 30 Graphics",
  ]);
  expect(await linesOf(node)).toEqual([
    `gpu MIG-small 0 - 1 ${MiB} - 100000 NVIDIA Stand-in MIG`,
    "process 70 - -",
    `gpu MIG-large 1 - 1 ${3 * MiB} - 300000 NVIDIA Stand-in MIG`,
    `gpu GPU-plain 2 4 0 ${8 * MiB} 300 - NVIDIA Stand-in`,
    `process 71 ${2 * MiB} -`,
  ]);
});

test("the clients of MPS are listed without their server, and without its busy time", async () => {
  const node = new StandInGpus([]);
  copyFileSync(workload, join(node.dir, "nvidia-cuda-mps-server"));
  const server = new Running([join(node.dir, "nvidia-cuda-mps-server"), "say:up", "wait"]);
  await server.until("up");
  node.set(
    "gpu GPU-a 8 90 60",
    `process ${server.pid} 30 90`,
    "process 70 1 0 MPSCompute",
    "process 71 2 0 MPSCompute",
  );
  expect((await linesOf(node)).slice(1)).toEqual([`process 70 ${MiB} -`, `process 71 ${2 * MiB} -`]);
});

test("a driver that has only the oldest functions still gives its processes, however many", async () => {
  const pids = Array.from({ length: 300 }, (_, index) => 5_000_000 + index);
  const node = new StandInGpus(["gpu GPU-a 8 90 60", ...pids.map((pid) => `process ${pid} 1 1`)], "-DOLD_DRIVER");
  expect((await linesOf(node)).slice(1)).toEqual(pids.map((pid) => `process ${pid} ${MiB} -`));
});

test("a GPU that is lost keeps its place and spoils no other", async () => {
  const node = new StandInGpus(["gpu GPU-a 8 0 400", "gpu GPU-b 8 0 60"]);
  const reader = new Running(command(node, 50), { env: node.env });
  await reader.until(/ - 400000 NVIDIA/);
  node.set("gpu GPU-a 8 0 400 lost", "gpu GPU-b 8 0 60");
  expect(await reader.until(/gpu GPU-a 0 0 2 .*\ngpu .*\n/)).toEqual([
    `gpu GPU-a 0 0 2 ${8 * MiB} - - NVIDIA Stand-in\ngpu GPU-b 1 1 0 ${8 * MiB} - 60000 NVIDIA Stand-in\n`,
  ]);
});

test("memory that grows is read at once, and not at the next round", async () => {
  const node = new StandInGpus(["gpu GPU-a 16000 0 60", "process 70 500 0"]);
  const reader = new Running(command(node, 5000), { env: node.env });
  await reader.until(/round \d+ \d+ \d+\n/);
  node.set("gpu GPU-a 16000 0 60", "process 70 8000 0");
  const [, from, to] = await reader.until(new RegExp(`process 70 ${8000 * MiB} -\nround (\\d+) (\\d+) `));
  expect(Number(to) - Number(from)).toBeLessThan(5e9);
});

test("memory that the driver lists for no process goes to those that have managed memory, up to its size", async (context) => {
  const inside = await withManagedMemory(context, 100);
  const node = new StandInGpus([]);
  const [managing, plain] = [[`map:${MANAGED}`], []].map(
    (steps) => new Running([...inside, workload, ...steps, ...HOLD]),
  );
  await Promise.all([managing?.until("held"), plain?.until("held")]);
  const read = async (unlisted: number): Promise<number[]> => {
    node.set(
      "gpu GPU-a 16000 0 60",
      `process ${managing?.pid} 500 0`,
      `process ${plain?.pid} 500 0`,
      `unlisted ${unlisted}`,
    );
    return (await linesOf(node)).slice(1).map((line) => Number(line.split(" ")[2]) / MiB);
  };
  expect(await read(0)).toEqual([500, 500]);
  expect(await read(60)).toEqual([560, 500]);
  expect(await read(9000)).toEqual([600, 500]);
});

test("in a container, the host's pids are matched to the processes that have the driver open", async (context) => {
  needsRoot(context);
  const node = new StandInGpus([]);
  const script = `
    mount -t tmpfs none /dev; touch /dev/null /dev/nvidia-uvm; mkfifo /dev/up
    sh -c 'echo $$ >/dev/up; exec sleep 600' 3</dev/nvidia-uvm <&0 &
    read pid </dev/up; echo "ours $pid"; "$@"`;
  const read = async (...pids: number[]): Promise<string> => {
    node.set("gpu GPU-a 8 0 60", ...pids.map((pid) => `process ${pid} 1 0`));
    const inside = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh"];
    const { stdout } = await execute([...inside, ...command(node, 0)], { env: node.env });
    const [, ours] = /ours (\d+)/.exec(stdout) ?? [];
    return (
      stdout
        .match(/(?<=^process )\d+ \S+/gm)
        ?.join()
        .replace(new RegExp(`\\b${ours} `), "ours ") ?? stdout
    );
  };
  expect(await read(90_000)).toBe(`ours ${MiB}`);
  // Nothing tells which of these two is ours, and the first is no process of the container though it has its number.
  expect(await read(1, 90_000)).toBe(`0 ${MiB},0 ${MiB},ours -`);
});

function addCard(node: FakeNode, minor: number, driver: string, files: Record<string, string | number> = {}): void {
  const uevent = `DRIVER=${driver}\nPCI_ID=8086:56C0\nPCI_SLOT_NAME=0000:${minor}:00.0`;
  for (const [name, text] of Object.entries({ uevent, ...files })) {
    node.write(`class/drm/renderD${minor}/device/${name}`, text);
  }
}

function open(node: FakeNode, pid: number, fd: number, minor: number, fdinfo: string[]): void {
  node.write(`proc/${pid}/fdinfo/${fd}`, fdinfo.map((line) => `drm-${line.replace(" ", ":\t")}`).join("\n"));
  mkdirSync(join(node.dir, `proc/${pid}/fd`), { recursive: true });
  symlinkSync(`/dev/dri/renderD${minor}`, join(node.dir, `proc/${pid}/fd/${fd}`));
}

test("AMD's GPUs are read from the files of ROCm and of DRM, and each client counts once", async () => {
  const node = new FakeNode();
  addCard(node, 128, "i915");
  addCard(node, 129, "amdgpu", {
    unique_id: "7e5",
    product_name: "MI250X",
    mem_info_vram_total: 64,
    gpu_busy_percent: 97,
  });
  addCard(node, 130, "amdgpu", { product_name: "MI210" });
  addCard(node, 131, "virtio_gpu");
  for (const [id, minor] of [
    [17, 129],
    [18, 130],
  ]) {
    node.write(`class/kfd/kfd/topology/nodes/${id}/gpu_id`, `${id}`);
    node.write(`class/kfd/kfd/topology/nodes/${id}/properties`, `simd_count 440\ndrm_render_minor ${minor}`);
    node.write(`class/kfd/kfd/proc/70/vram_${id}`, id === 17 ? 5 * MiB : 0);
  }
  open(node, 70, 4, 129, ["client-id 1", "memory-vram 5120 KiB"]);
  open(node, 70, 5, 130, ["client-id 2", "memory-vram 12 KiB", "engine-gfx 0 ns"]);
  const twice = ["client-id 3", "memory-vram 2048 KiB", "resident-vram 2 MiB", "resident-gtt 9 MiB"];
  for (const fd of [4, 5]) open(node, 71, fd, 129, twice);
  expect(await linesOf(node)).toEqual([
    "gpu GPU-7e5 0 - 0 64 970 - MI250X",
    `process 70 ${5 * MiB} -`,
    `process 71 ${2 * MiB} -`,
    "gpu PCI-0000:130:00.0 1 - 0 - - - MI210",
    "gpu PCI-0000:128:00.0 - - 0 - - - Intel 8086:56C0",
  ]);
});

test("the busy time of Intel's GPUs is that of the busiest engine, by cycles or by the clock", async () => {
  const node = new FakeNode();
  addCard(node, 128, "xe");
  addCard(node, 129, "i915");
  const cycles = (rcs: number, ccs: number, total: number): string[] => [
    "client-id 1",
    "resident-vram0 3 MiB",
    "engine-capacity-ccs 4",
    `cycles-rcs ${rcs}`,
    `cycles-ccs ${ccs}`,
    `total-cycles-rcs ${total}`,
    `total-cycles-ccs ${total}`,
  ];
  open(node, 70, 4, 128, cycles(500, 500, 9000));
  open(node, 71, 4, 129, ["client-id 1", "engine-render 7 ns"]);
  const reader = new Running(command(node, 20), { env: node.env });
  await reader.until("process 71 - 0\n");
  node.write(
    "proc/70/fdinfo/4",
    cycles(600, 2900, 10_000)
      .map((line) => `drm-${line.replace(" ", ":\t")}`)
      .join("\n"),
  );
  expect(await reader.until(/process 70 \d+ \d+\n/)).toEqual([`process 70 ${3 * MiB} 600\n`]);
  node.write("proc/71/fdinfo/4", "drm-client-id:\t1\ndrm-engine-render:\t9000000000 ns");
  await reader.until(/process 71 - [1-9]/);
});
