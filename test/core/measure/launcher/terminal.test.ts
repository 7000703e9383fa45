// A real interactive shell on a real terminal, by way of script(1).
import { expect, test } from "vitest";
import { workload } from "../../../harness/build-workload.js";
import { jobgauge, Running } from "../../../harness/process.js";

const CTRL_C = "\u0003";
const CTRL_Z = "\u001a";

async function openTerminal(): Promise<Running> {
  const env = { PATH: process.env.PATH, TERM: "xterm", PS1: "ready> ", HISTFILE: "/dev/null" };
  const terminal = new Running(["script", "-qfec", "bash --norc --noediting -i", "/dev/null"], { env });
  await terminal.until("ready> ");
  // So that what is typed cannot be mistaken for what is printed.
  terminal.type("stty -echo\n");
  await terminal.until("ready> ");
  return terminal;
}

test("Ctrl-C arrives once", async () => {
  const terminal = await openTerminal();
  terminal.type(`${jobgauge} run -q -- sh -c 'echo "launcher $PPID"; exec ${workload} signals'\n`);
  const [, launcher] = await terminal.until(/launcher (\d+)\r\nlistening/);
  terminal.type(CTRL_C);
  await terminal.until("signal 2");
  process.kill(Number(launcher), "SIGWINCH");
  await terminal.until("ready> ");
  expect(terminal.stdout.match(/signal \d+/g)).toEqual(["signal 2"]);
});

test("Ctrl-C ends the command, and the table is printed in colour before the prompt returns", async () => {
  const terminal = await openTerminal();
  terminal.type(`${jobgauge} run -- ${workload} say:up wait\n`);
  await terminal.until("up\r\n");
  terminal.type(CTRL_C);
  const [table] = await terminal.until(/[^]*ready> /);
  expect(table).toContain("killed by SIGINT");
  expect(table).toContain("\u001b[1m");
  terminal.type("echo status $?\n");
  await terminal.until("status 130");
});

test("Ctrl-Z stops the job, and after fg the command has the terminal again", async () => {
  const terminal = await openTerminal();
  terminal.type(`${jobgauge} run -q -- sh -c 'echo up; read -r line; echo "got $line"'\n`);
  await terminal.until("up\r\n");
  terminal.type(CTRL_Z);
  await terminal.until(/Stopped[^]*ready> /);
  terminal.type("fg; echo status $?\n");
  await terminal.until("read -r line");
  terminal.type("this\n");
  expect((await terminal.until(/got (\w+)\r\nstatus (\d+)/)).slice(1)).toEqual(["this", "0"]);
});

test("the command sees a terminal, and its stty outlasts jobgauge", async () => {
  const terminal = await openTerminal();
  terminal.type(`${jobgauge} run -- sh -c 'test -t 0 && test -t 1 && test -t 2 && stty intr ^G'; stty -a\n`);
  expect((await terminal.until(/intr = (\S+);/))[1]).toBe("^G");
});
