// Samples one process with the pidusage package: pidusage PID
import pidusage from "pidusage";
import { sampleOnTimer } from "./timer-loop.js";

sampleOnTimer(async () => (await pidusage(Number(process.argv[2]))).memory);
