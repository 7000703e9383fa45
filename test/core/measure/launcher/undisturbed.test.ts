// Each test asks a command what it sees, with jobgauge and without, and expects the same answer.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../harness/fixtures.js";
import { execute, jobgauge, jobgaugeMark, Running, runCommand, summaryIn } from "../../../harness/process.js";

/** `script` is for bash, with RUN where jobgauge goes. Returns the output that both ways gave. */
async function expectSame(script: string): Promise<string> {
  const attempt = (prefix: string) => execute(["bash", "-c", script.replaceAll("RUN", prefix)]);
  const [bare, measured] = [await attempt(""), await attempt(`${jobgauge} run --quiet --`)];
  expect(measured).toEqual(bare);
  return bare.stdout;
}

test.for([0, 1, 42, 125, 255])("exit code %i is passed on", async (code) => {
  const result = await execute(runCommand(["sh", "-c", `exit ${code}`]));
  expect(result.code).toBe(code);
  expect(summaryIn(result).exit).toEqual({ code, signal: null });
});

test.for(["SIGTERM", "SIGKILL", "SIGSEGV", "SIGPIPE", "SIGUSR1"])("death by %s is passed on", async (signal) => {
  const result = await execute(runCommand(["sh", "-c", `ulimit -c 0; kill -${signal.slice(3)} $$`]));
  expect(result.signal).toBe(signal);
  expect(summaryIn(result).exit).toEqual({ code: null, signal });
});

test("standard streams carry any bytes", async () => {
  expect(await expectSame(String.raw`printf 'a\0\377b' | RUN sh -c 'cat; echo oops >&2' | od -An -tx1`)).toContain(
    "61 00 ff 62",
  );
});

test("a pipe is not made non-blocking", async () => {
  expect(await expectSame("RUN true; RUN grep flags /proc/self/fdinfo/{0,1,2}")).toContain("flags");
});

test("closed streams stay closed, and inherited descriptors stay open with no others beside them", async () => {
  const script = "exec 3</etc/passwd 7>/dev/null 40>&1; RUN sh -c 'ls /proc/$$/fd >&3' <&- 2>&- 3>&1";
  expect((await expectSame(script)).split("\n")).toEqual(expect.arrayContaining(["3", "7", "40"]));
});

test("a reader sees the end of the output when the command closes it", async () => {
  const running = new Running(["sh", "-c", `${jobgauge} run -q -- sh -c 'exec >&-; read -r _' | { cat; echo ended; }`]);
  await running.until("ended");
  expect(running.child.exitCode).toBeNull();
});

test("ignored and blocked signals are inherited", async () => {
  const output = await expectSame(
    "env --ignore-signal=HUP,PIPE,CHLD --block-signal=USR2 RUN grep -E 'Sig(Ign|Blk)' /proc/self/status",
  );
  expect(output).toMatch(/SigBlk:\t0*800\nSigIgn:\t0*11001\n/);
});

test("the exit code is passed on when SIGCHLD is ignored", async () => {
  expect(await expectSame("env --ignore-signal=CHLD RUN sh -c 'exit 9'; echo $?")).toBe("9\n");
});

test("resource limits, the umask, the folder and the priority are inherited", async () => {
  const script =
    "ulimit -Sn 100; ulimit -Ss 4000; ulimit -Sv 300000; umask 027; cd /usr; nice -n 3 RUN sh -c 'cat /proc/self/limits; umask; pwd; nice'";
  expect(await expectSame(script)).toMatch(/open files +100 /);
});

test("a hard limit on address space that Node would crash under is still measured", async () => {
  // By default Node 20 needs 710 MiB and Node 26 twice that. With no option can Node 26 do with less than 510.
  const result = await execute([
    "bash",
    "-c",
    'ulimit -v 600000; exec "$@"',
    "bash",
    ...runCommand(["bash", "-c", "ulimit -v"]),
  ]);
  expect(result.stdout).toMatch(/^600000\n/);
  expect(summaryIn(result).exit?.code).toBe(0);
});

test("arguments and the environment arrive byte for byte", async () => {
  const script = String.raw`
    module() { echo exported; }; export -f module
    export ODD=$'\xff\xfe' NODE_OPTIONS=--no-such-option
    RUN bash -c 'module; printf "%s|" "$ODD" "$NODE_OPTIONS" "$@" | od -c' bash $'\xe9' '' -- --help 'a b'`;
  expect(await expectSame(script)).toContain("exported");
});

test("the environment gains only the mark socket, and the mark client at the end of PATH", async () => {
  const env = { PATH: process.env.PATH, ONE: "1" };
  const { stdout } = await execute([jobgauge, "run", "env"], { env });
  expect(stdout.trimEnd().split("\n")).toEqual([
    `PATH=${env.PATH}:${dirname(jobgaugeMark)}`,
    "ONE=1",
    expect.stringMatching(/^JOBGAUGE_SOCKET=\/.*socket$/),
  ]);
});

test("a script with no #! line runs, as it does from a shell", async () => {
  const script = join(scratchFolder(), "script");
  writeFileSync(script, "echo ran\n", { mode: 0o755 });
  expect(await expectSame(`RUN ${script}`)).toBe("ran\n");
});

test("orphans are reaped as they exit", async () => {
  const script = '(true & echo "orphan $!"); read -r _';
  const running = new Running([jobgauge, "run", "-q", "sh", "-c", script]);
  const [, orphan] = await running.until(/orphan (\d+)\n/);
  const status = () => readFileSync(`/proc/${running.pid}/task/${running.pid}/children`, "utf8").split(" ");
  await expect.poll(status).not.toContain(orphan);
});

test("the command goes on writing after jobgauge is killed", async () => {
  const script =
    'echo started; while kill -0 $PPID 2>/dev/null; do sleep 0.01; done; jobgauge-mark late; echo "survived $?"';
  const running = new Running([jobgauge, "run", "-q", "sh", "-c", script]);
  await running.until("started");
  running.child.kill("SIGKILL");
  expect((await running.finished).stdout).toContain("survived 0");
});

test("if Node crashes before the command starts, the command runs unmeasured", async () => {
  const node = join(scratchFolder(), "node");
  writeFileSync(node, "#!/bin/sh\necho 'last words' >&2\nkill -KILL $$\n", { mode: 0o755 });
  const result = await execute([jobgauge, "run", "--", "sh", "-c", "echo ran; exit 3"], {
    env: { ...process.env, JOBGAUGE_NODE: node },
  });
  expect(result).toMatchObject({
    code: 3,
    stdout: "ran\n",
    stderr: expect.stringMatching(/last words\n.*signal 9.*unmeasured/),
  });
});

test("a Node that does nothing cannot make a job seem to have succeeded", async () => {
  const result = await execute([jobgauge, "run", "sh", "-c", "exit 3"], { env: { JOBGAUGE_NODE: "/bin/true" } });
  expect(result).toMatchObject({ code: 3, stderr: expect.stringContaining("the sampler exited") });
});
