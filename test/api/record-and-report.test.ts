import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { measure, watch } from "../../src/api/index.js";
import { renderPage, renderTable } from "../../src/api/report.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge } from "../harness/process.js";
import { readAll } from "../harness/recordings.js";
import { summaryOf } from "../harness/summaries.js";

const newFile = (): string => join(scratchFolder(), "100%j.jgr");

test("the recording of measure or watch is whole when the summary comes", async () => {
  const [measured, watched] = [newFile(), newFile()];
  const summary = await measure(["sh", "-c", "jobgauge-mark one"], { record: measured, scope: "tree" });
  expect(await readAll(measured)).toMatchObject({ warnings: [], summary });

  const gauge = watch({ pid: process.pid, record: watched, resolutionMs: 10 });
  gauge.mark("two");
  const stopped = await gauge.stop();
  expect(await readAll(watched)).toMatchObject({ warnings: [], summary: stopped });
  expect(await gauge.wait()).toBe(stopped);
});

test("a file that exists is replaced only if that is asked for, and only by a command that runs", async () => {
  const record = newFile();
  const options = { record, scope: "tree" } as const;
  await expect(measure(["no-such-program"], options)).rejects.toMatchObject({ code: "COMMAND_NOT_FOUND" });
  expect(existsSync(record)).toBe(false);

  writeFileSync(record, "precious");
  await expect(measure(["true"], options)).rejects.toMatchObject({ code: "OUTPUT_UNWRITABLE" });
  expect(() => watch({ cgroup: "/no/such", record, overwrite: true })).toThrow("/no/such");
  expect(readFileSync(record, "utf8")).toBe("precious");
  await measure(["true"], { ...options, overwrite: true });
  expect((await readAll(record)).summary.command).toEqual(["true"]);
});

test("a recording that fails costs a note, and nothing else", async () => {
  expect(await measure(["true"], { record: "/dev/full", scope: "tree" })).toMatchObject({
    exit: { code: 0 },
    notes: expect.arrayContaining([expect.stringContaining("has stopped: no space")]),
  });
});

test("a summary is rendered as the table and the page that report gives", async () => {
  const summary = summaryOf([{ mebibytes: 1, mark: "mark <b>load" }, { mebibytes: 200 }]);
  const file = join(scratchFolder(), "summary.json");
  writeFileSync(file, JSON.stringify(summary));
  expect(renderTable(summary)).toBe((await execute([jobgauge, "report", file])).stdout);
  expect(renderPage(summary)).toBe((await execute([jobgauge, "report", file, "--format", "html"])).stdout);
  expect(renderTable(summary, { colour: true })).toContain("\u001b[");
  expect(() => renderTable(JSON.parse("{}"))).toThrow(expect.objectContaining({ code: "BAD_OPTION" }));
});
