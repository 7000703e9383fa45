// capmc MACHINE-FILE APPLET [OPTION...]. test/harness/cray.ts makes an executable of it.
import { respond } from "./machine.js";

const HANG_MS = 300_000;

const [file = "", ...call] = process.argv.slice(2);
const response = respond(file, call, Date.now());
if (response === "hang") setTimeout(() => {}, HANG_MS);
else {
  process.stdout.write(response.stdout);
  process.stderr.write(response.stderr);
  process.exitCode = response.status;
}
