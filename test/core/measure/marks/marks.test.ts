import { chmodSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { watch } from "../../../../src/api/index.js";
import { root, workload } from "../../../harness/build-workload.js";
import { expectNeeded, phaseOf } from "../../../harness/figures.js";
import { asNobody, needsRoot, publicInstallation, scratchFolder } from "../../../harness/fixtures.js";
import { execute, jobgaugeMark, runCommand, summarize, summaryIn } from "../../../harness/process.js";
import { client, listening } from "./listening.js";

describe("jobgauge-mark", () => {
  test("makes phases that follow, nest and overlap", async () => {
    const script = `
      jobgauge-mark one; jobgauge-mark --begin wide; ${workload} take:100 spin:50
      jobgauge-mark two; jobgauge-mark --begin inner; jobgauge-mark --end inner
      jobgauge-mark --end wide; jobgauge-mark -- -three; jobgauge-mark --end nothing`;
    const summary = await summarize(["sh", "-ec", script]);
    expect(summary.phases.map(({ id, name }) => `${id} ${name}`)).toEqual([
      "1 one",
      "2 wide",
      "3 two",
      "4 inner",
      "5 -three",
    ]);
    for (const name of ["one", "wide"]) expectNeeded(phaseOf(summary, name), 100);
    for (const name of ["two", "inner", "-three"]) expectNeeded(phaseOf(summary, name), 0);
    expect(summary.notes).toContainEqual(expect.stringContaining('"nothing"'));
  });

  test("returns only once the mark has been taken, 1,000 times in a row", async () => {
    const summary = await summarize(
      ["sh", "-c", 'for i in $(seq 1000); do jobgauge-mark "p$i"; done'],
      "--interval",
      "1h",
    );
    expect(summary.phases.map((phase) => phase.name)).toEqual(
      Array.from({ length: 1000 }, (_, index) => `p${index + 1}`),
    );
  });

  test.for([{}, { JOBGAUGE_SOCKET: "" }, { JOBGAUGE_SOCKET: "/no/such/socket" }])(
    "does nothing outside jobgauge: %j",
    async (env) => {
      expect(await execute([jobgaugeMark, "phase"], { env })).toEqual({
        code: 0,
        signal: null,
        stdout: "",
        stderr: "",
      });
    },
  );

  test("gives up on a server that does not answer, says so, and succeeds", async () => {
    const path = join(scratchFolder(), "silent");
    const server = createServer((socket) => socket.resume()).listen(path);
    onTestFinished(() => void server.close());
    const result = await execute([jobgaugeMark, "phase"], { env: { JOBGAUGE_SOCKET: path } });
    expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/not taken.*timed out/) });
  });

  test("fits any name to the protocol, and reports an empty one without failing", async () => {
    const { env, names } = listening();
    for (const name of ["two\nlines", `x${"é".repeat(400)}`]) await execute([jobgaugeMark, name], { env });
    expect(await execute([jobgaugeMark, ""], { env })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("name is empty"),
    });
    expect(await names()).toEqual(["two lines", `x${"é".repeat(255)}`]);
  });

  test.for([[[]], [["--begin"]], [["--start", "x"]], [["a", "b"]]])(
    "fails on wrong usage: %j",
    async ([words = []]) => {
      expect(await execute([jobgaugeMark, ...words])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("Usage:"),
      });
    },
  );
});

describe("the socket", () => {
  test("answers each line in turn, however the lines are cut", async () => {
    const { markSocket, names } = listening();
    const { socket, answer } = await client(markSocket);
    socket.write("mark a b\r\nbogus x\nfinish\nbegin c");
    expect([await answer(), await answer(), await answer()]).toEqual([
      "ok",
      expect.stringMatching(/^error /),
      expect.stringMatching(/^error /),
    ]);
    socket.write(`d\nmark ${"x".repeat(513)}\n`);
    expect([await answer(), await answer()]).toEqual(["ok", "error the name is longer than 512 bytes"]);
    expect(await names()).toEqual(["a b", "cd"]);
  });

  test("tells a client the peaks between its last two marks, whatever others have marked", async () => {
    const { markSocket } = listening();
    const [{ socket, answer }, other] = [await client(markSocket), await client(markSocket)];
    const ask = (line: string) => socket.write(`${line}\n`) && answer();
    const neededMiB = async () => Number(/^ok (\d+) unavailable$/.exec(await ask("peaks"))?.[1]) / 2 ** 20;
    expect(await ask("peaks")).toMatch(/^error/);
    await ask("begin large");
    const before = await neededMiB();
    await execute([workload, "take:200", "mark:inside"], { env: { JOBGAUGE_SOCKET: markSocket } });
    other.socket.write("mark other\n");
    await other.answer();
    await ask("end large");
    expect(await neededMiB()).toBeGreaterThan(before + 150);
    await ask("mark small");
    expect(await neededMiB()).toBeLessThan(before + 50);
  });

  test("drops a client whose line never ends, and is not held up by silent ones", async () => {
    const { markSocket, env, names } = listening();
    const endless = await client(markSocket);
    endless.socket.write("x".repeat(4096));
    expect(await endless.answer()).toBe("error the line is too long");
    for (let count = 0; count < 600; count++) await client(markSocket);
    await execute([jobgaugeMark, "served"], { env });
    expect(await names()).toEqual(["served"]);
  });

  test("is in a private folder, even when TMPDIR is unusable", async () => {
    const script = 'stat -c %a "$JOBGAUGE_SOCKET" "${JOBGAUGE_SOCKET%/*}"; jobgauge-mark taken';
    const result = await execute(runCommand(["sh", "-c", script]), {
      env: { ...process.env, TMPDIR: "/no/such/folder" },
    });
    expect(result.stdout).toMatch(/^600\n700\n/);
    expect(summaryIn(result).phases).toHaveLength(1);
  });

  test("turns another user away, even if its file lets them in", async (context) => {
    needsRoot(context);
    const { markSocket, env, names } = listening();
    chmodSync(markSocket, 0o666);
    const mark = join(dirname(publicInstallation().jobgauge), "jobgauge-mark");
    const result = await execute(asNobody([mark, "intruder"]), { env: { ...process.env, ...env } });
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("belongs to another user") });
    expect(await names()).toEqual([]);
  });

  test("does not replace a file, or a socket that is in use", () => {
    const file = join(scratchFolder(), "precious");
    writeFileSync(file, "data");
    for (const markSocket of [file, listening().markSocket]) {
      expect(() => watch({ pid: process.pid, markSocket })).toThrow(
        expect.objectContaining({ code: "SOCKET_UNAVAILABLE" }),
      );
      expect(statSync(markSocket)).toBeDefined();
    }
    expect(readFileSync(file, "utf8")).toBe("data");
  });
});

describe("the clients in docs/phases.md", () => {
  const example = (language: string): string =>
    new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(readFileSync(join(root, "docs/phases.md"), "utf8"))?.[1] ??
    "";

  async function expectWorks(command: string[]): Promise<void> {
    expect((await summarize(command)).phases.map((phase) => phase.name)).toEqual(["load"]);
    for (const JOBGAUGE_SOCKET of [undefined, "/no/such/socket"]) {
      expect(await execute(command, { env: { ...process.env, JOBGAUGE_SOCKET } })).toMatchObject({
        code: 0,
        stderr: "",
      });
    }
  }

  test("Python", () => expectWorks(["python3", "-c", `${example("python")}\nmark("load")`]));

  test("C", async () => {
    const program = join(scratchFolder(), "client");
    writeFileSync(`${program}.c`, `${example("c")}\nint main(void) { mark("load"); }\n`);
    expect(await execute(["cc", "-Wall", "-Werror", "-o", program, `${program}.c`])).toMatchObject({
      code: 0,
      stderr: "",
    });
    await expectWorks([program]);
  });
});
