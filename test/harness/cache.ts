import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { workload } from "./build-workload.js";
import { MiB } from "./figures.js";
import { scratchFolder } from "./fixtures.js";
import { execute } from "./process.js";

export const FILE_MIB = 120;

/** `path` is a file, or a folder of files. */
export async function dropFromCache(path: string): Promise<void> {
  const drop = ["dd", "if={}", "iflag=nocache", "count=0", "status=none"];
  expect(await execute(["find", path, "-type", "f", "-exec", ...drop, ";"])).toMatchObject({ code: 0, stderr: "" });
}

/** Makes a file that anyone can read. If it is warm, it is in the cache, billed to the test and not to the job. */
export async function dataFile(cache: "warm" | "cold", mebibytes = FILE_MIB): Promise<string> {
  const folder = scratchFolder();
  const file = join(folder, "data");
  expect(await execute([workload, `cache:${mebibytes}:${file}`])).toMatchObject({ code: 0 });
  expect(await execute(["chmod", "a+rX", folder, file])).toMatchObject({ code: 0 });
  if (cache === "cold") await dropFromCache(file);
  return file;
}

/** Makes a folder of files that come to `FILE_MIB`. */
export async function dataFolder(count: number, cache: "warm" | "cold" = "warm"): Promise<string> {
  const folder = scratchFolder();
  const content = Buffer.alloc((FILE_MIB * MiB) / count, "x");
  for (let index = 0; index < count; index++) writeFileSync(join(folder, String(index)), content, { flush: true });
  expect(await execute(["chmod", "-R", "a+rX", folder])).toMatchObject({ code: 0 });
  if (cache === "cold") await dropFromCache(folder);
  return folder;
}
