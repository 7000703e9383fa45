import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { summarize } from "../../harness/process.js";

test.for(["pbsdsh", "pbs_tmrsh"])("a tree with %s lacks the job's tasks, and gives no request", async (name) => {
  const client = join(scratchFolder(), name);
  symlinkSync(workload, client);
  const { request } = await summarize([client, "take:20", "spin:300", "mark:held"], "--scope", "tree");
  expect(request).toMatchObject({ memoryBytes: null, reasons: [expect.stringContaining("lack the tasks")] });
});
