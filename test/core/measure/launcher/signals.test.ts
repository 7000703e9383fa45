import { constants } from "node:os";
import { expect, test } from "vitest";
import { workload } from "../../../harness/build-workload.js";
import { childrenOf, execute, jobgauge, Running, runCommand, stateOf, summaryIn } from "../../../harness/process.js";

const { signals } = constants;
// Real-time signals queue, so one that is delivered twice cannot be merged into one.
const REAL_TIME = 40;

/** A command that prints each signal, under a launcher that leads its own process group. */
async function startListening(...wrapper: string[]) {
  const running = new Running(runCommand([...wrapper, workload, "signals"]), { detached: true });
  await running.until("listening");
  /** The launcher passes signals on in order, so once this one has arrived no earlier one is on its way. */
  const received = async (): Promise<number[]> => {
    process.kill(running.pid, "SIGWINCH");
    const result = await running.finished;
    expect(summaryIn(result).exit?.code).toBe(0);
    expect(result.stderr).not.toMatch(/debugger/i);
    return [...result.stdout.matchAll(/^signal (\d+)$/gm)].map(([, number]) => Number(number));
  };
  return { running, received };
}

const SENT = [
  signals.SIGHUP,
  signals.SIGINT,
  signals.SIGQUIT,
  signals.SIGUSR1,
  signals.SIGUSR2,
  signals.SIGALRM,
  signals.SIGTERM,
  REAL_TIME,
];

test.for([
  { to: "the launcher alone", pids: (launcher: number) => [launcher] },
  { to: "the process group", pids: (launcher: number) => [-launcher] },
  {
    to: "every process, as a scheduler does",
    pids: (launcher: number) => [launcher, ...childrenOf(launcher).map(({ pid }) => pid)],
  },
])("a signal sent to $to arrives once", async ({ pids }) => {
  const { running, received } = await startListening();
  const receivers = pids(running.pid);
  for (const signal of SENT) {
    for (const pid of receivers) process.kill(pid, signal);
    await running.until(`signal ${signal}\n`);
  }
  expect(await received()).toEqual(SENT);
});

test("queued signals are all passed on", async () => {
  const { running, received } = await startListening();
  for (let count = 0; count < 5; count++) process.kill(running.pid, REAL_TIME);
  await running.until(`(signal ${REAL_TIME}\n){5}`);
  expect(await received()).toHaveLength(5);
});

test("a command that has made its own process group still gets the group's signals", async () => {
  const { running, received } = await startListening("setsid");
  process.kill(-running.pid, "SIGINT");
  await running.until(`signal ${signals.SIGINT}\n`);
  expect(await received()).toEqual([signals.SIGINT]);
});

test("a signal that the command sends to its parent reaches whoever started jobgauge", async () => {
  const script = `trap 'echo told' USR1; ${jobgauge} run -q -- sh -c 'kill -USR1 $PPID; echo "sent $$"; read -r _' <&0 & wait; wait`;
  const running = new Running(["bash", "-c", script]);
  await running.until("told");
  expect((await running.finish()).stderr).toBe("");
});

test("under nohup a hang-up is ignored", async () => {
  const running = new Running(["nohup", ...runCommand([workload, "say:up", "wait", "say:alive"])], { detached: true });
  await running.until("up");
  for (const pid of [running.pid, -running.pid]) process.kill(pid, "SIGHUP");
  expect(await running.finish()).toMatchObject({ code: 0, stdout: expect.stringContaining("alive") });
});

test("a job that is terminated still gets its table", async () => {
  const running = new Running(runCommand([workload, "mark:cut short", "say:up", "wait"]));
  await running.until("up");
  // While the launcher is stopped it reaps nobody, so each is still there for its signal.
  process.kill(running.pid, "SIGSTOP");
  await expect.poll(() => stateOf(running.pid)).toBe("T");
  for (const pid of [...childrenOf(running.pid).map((child) => child.pid), running.pid]) process.kill(pid, "SIGTERM");
  process.kill(running.pid, "SIGCONT");
  const result = await running.finished;
  expect(result).toMatchObject({ signal: "SIGTERM", stderr: expect.stringMatching(/killed by SIGTERM.*cut short/s) });
});

test("the launcher stops with the command, and goes on when only the command is continued", async () => {
  const running = new Running(runCommand(["sh", "-c", 'echo "pid $$"; kill -STOP $$; exit 5']));
  const [, command] = await running.until(/pid (\d+)\n/);
  await expect.poll(() => stateOf(running.pid)).toBe("T");
  process.kill(Number(command), "SIGCONT");
  expect((await running.finished).code).toBe(5);
});

test("timeout ends the command through jobgauge", async () => {
  const result = await execute([
    "timeout",
    "--preserve-status",
    "-s",
    "USR1",
    "1",
    jobgauge,
    "run",
    "-q",
    "sleep",
    "600",
  ]);
  expect(result.code).toBe(128 + signals.SIGUSR1);
});
