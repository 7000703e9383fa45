// Load this with `node --require`. A step is an effect of the process: starting a program, or replacing or
// deleting a file. Just before step N this copies the folder $SITE to $COPIES/N, or kills the process if N is
// $KILL_AT_STEP.
const childProcess = require("node:child_process");
const fs = require("node:fs");

const { SITE, COPIES, KILL_AT_STEP } = process.env;
let step = 0;
for (const [owner, name] of [
  [childProcess, "spawn"],
  [fs, "renameSync"],
  [fs, "unlinkSync"],
]) {
  const real = owner[name];
  owner[name] = (...args) => {
    if (++step === Number(KILL_AT_STEP)) process.kill(process.pid, "SIGKILL");
    if (COPIES) fs.cpSync(SITE, `${COPIES}/${step}`, { recursive: true });
    return real(...args);
  };
}
require("node:module").syncBuiltinESMExports();
