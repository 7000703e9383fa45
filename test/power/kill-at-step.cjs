// For `node --require`. Kills the process as it is about to have its Nth effect, where N is $KILL_AT_STEP.
const childProcess = require("node:child_process");
const fs = require("node:fs");

let left = Number(process.env.KILL_AT_STEP);
for (const [owner, name] of [
  [childProcess, "spawn"],
  [fs, "renameSync"],
  [fs, "unlinkSync"],
]) {
  const real = owner[name];
  owner[name] = (...args) => {
    if (--left === 0) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}
require("node:module").syncBuiltinESMExports();
