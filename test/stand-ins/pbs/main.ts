// The executable behind each command's name. The world is in world.json beside it, and flock(1) guards that.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { answer } from "./commands.js";
import type { World } from "./world.js";

const [file = "", caller = "", command = "", ...args] = process.argv.slice(2);
const world: World = JSON.parse(readFileSync(file, "utf8"));
const { status, stdout, stderr } = answer(world, command, args);
const kills = world.killAfter !== null && [command, ...args].join(" ").startsWith(world.killAfter);
if (kills) world.killAfter = null;
writeFileSync(`${file}.new`, JSON.stringify(world));
renameSync(`${file}.new`, file);
if (kills) process.kill(Number(caller), "SIGKILL");
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = status;
