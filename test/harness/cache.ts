import { join } from "node:path";
import { expect } from "vitest";
import { workload } from "./build-workload.js";
import { scratchFolder } from "./fixtures.js";
import { execute } from "./process.js";

export const FILE_MIB = 120;

export async function dropFromCache(file: string): Promise<void> {
  expect(await execute(["dd", `if=${file}`, "iflag=nocache", "count=0"])).toMatchObject({ code: 0 });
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
