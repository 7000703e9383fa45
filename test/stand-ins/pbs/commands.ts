// How each command answers and what it changes, with the statuses and the words of the real ones.
import { diagnoseOf, maximaOf, pbsnodesOf, qstatOf } from "./listings.js";
import { type FakeJob, hasStarted, isTorque, type World } from "./world.js";

export interface Answer {
  status: number;
  stdout: string;
  stderr: string;
}

const said = (stdout = ""): Answer => ({ status: 0, stdout, stderr: "" });
const refused = (status: number, message: string): Answer => ({ status, stdout: "", stderr: `${message}\n` });
const isSubjob = ({ id }: FakeJob): boolean => /\[\d+\]/.test(id);

function badState(world: World, command: string, { id }: FakeJob): Answer {
  return refused(isTorque(world) ? 170 : 168, `${command}: Request invalid for state of job ${id}`);
}

/** OpenPBS starts a job again at once unless it is held. */
function backToQueue(world: World, job: FakeJob): void {
  const array = world.jobs.find(({ id }) => isSubjob(job) && id === job.id.replace(/\[\d+\]/, "[]"));
  Object.assign(job, { preempted: false, usedKb: null, usedVmemKb: null, seconds: 0 });
  if (array) Object.assign(job, { memKb: array.memKb, vmemKb: array.vmemKb });
  job.state = job.holds ? "H" : isTorque(world) ? "Q" : "R";
  if (job.state === "R") job.runs++;
}

function qstat(world: World, args: string[]): Answer {
  if (args[0] === "-B" || args[0] === "-Q") return said(maximaOf(world, args[0]));
  if (isTorque(world) ? args.includes("-F") : !args.includes("json")) return refused(2, "usage: qstat");
  for (const job of world.jobs.filter(({ state }) => state === "E")) {
    world.exiting[job.id] = (world.exiting[job.id] ?? 0) - 1;
    if ((world.exiting[job.id] ?? 0) < 0) backToQueue(world, job);
  }
  const id = args.find((word) => /^\d/.test(word));
  const jobs = world.jobs.filter((job) =>
    id ? [id, `${id}.node01`].includes(job.id) : args.includes("-t") || !isSubjob(job),
  );
  const answer = id && jobs.length === 0 ? refused(153, `qstat: Unknown Job Id ${id}`) : said();
  return { ...answer, stdout: qstatOf(world, jobs) };
}

function qalter(world: World, job: FakeJob, list: string): Answer {
  const [name] = list.split("=");
  if (!isTorque(world)) {
    if (isSubjob(job)) return refused(156, `qalter: Invalid request ${job.id}`);
    if (hasStarted(job))
      return refused(167, `qalter: Cannot modify attribute while job running  Resource_List.${name} ${job.id}`);
    if (name !== "select") {
      return refused(
        5,
        `qalter: "-lresource=" cannot be used with "select" or "place", resource is: ${name} ${job.id}`,
      );
    }
  }
  const count = Number(/^select=['"]?(\d+):/.exec(list)?.[1] ?? 1);
  for (const [, resource, size] of list.matchAll(/\b(v?mem)=(\d+)kb/g)) {
    job[resource === "mem" ? "memKb" : "vmemKb"] = count * Number(size);
  }
  return said();
}

function resume(world: World, job: FakeJob): Answer {
  if (world.nodes.some(({ maintenanceJobs }) => maintenanceJobs?.includes(job.id))) {
    return refused(73, `qsig: Job can not be resumed with the requested resume signal ${job.id}`);
  }
  if (job.state !== "S" && !(isTorque(world) && job.state === "R")) return badState(world, "qsig", job);
  Object.assign(job, isTorque(world) ? { state: "R" } : { preempted: true });
  return said();
}

function qrerun(world: World, job: FakeJob, force: boolean): Answer {
  // OpenPBS's -W force overrides both of these.
  if (!job.rerunnable && !force) return refused(isTorque(world) ? 192 : 190, `qrerun: job is not rerunnable ${job.id}`);
  if (job.state !== "R" && !(job.state === "S" && (force || isTorque(world)))) return badState(world, "qrerun", job);
  world.reruns.push(structuredClone(job));
  job.state = "E";
  world.exiting[job.id] = world.exitDelay;
  if (world.exitDelay === 0) backToQueue(world, job);
  return said();
}

function hold(job: FakeJob, command: string, kind: string): Answer {
  if (isSubjob(job)) return refused(156, `${command}: Invalid request ${job.id}`);
  job.holds = job.holds.replace(kind, "") + (command === "qhold" ? kind : "");
  if (job.state === "H" || job.state === "Q") job.state = job.holds ? "H" : "Q";
  return said();
}

function whileDown(world: World, command: string): Answer {
  if (command === "diagnose")
    return refused(1, "ERROR:    cannot send request to server node01:42559 (server may not be running)");
  if (isTorque(world))
    return refused(111, `${command}: cannot connect to server node01 (errno=111) Connection refused`);
  const answer = refused(162, `Connection refused\n${command}: cannot connect to server node01 (errno=15010)`);
  return command === "qstat" ? { ...answer, status: 255, stdout: qstatOf(world, []) } : answer;
}

export function answer(world: World, command: string, args: string[]): Answer {
  const line = [command, ...args].join(" ");
  world.calls.push(line);
  if (line === "qstat --version") {
    if (world.flavour === "torque-2.5") return { ...said(), stderr: "version: 2.5.13\n" };
    return said(isTorque(world) ? "Version: 6.1.3\nCommit: \n" : "pbs_version = 23.06.06\n");
  }
  if (world.down) return whileDown(world, command);
  const fault = world.faults.find((each) => line.startsWith(each.line));
  if (fault) return refused(fault.status, fault.stderr);

  if (command === "qstat") return qstat(world, args);
  if (command === "pbsnodes" && !isTorque(world)) return said(pbsnodesOf(world));
  if (command === "diagnose")
    return said(
      diagnoseOf(
        world,
        world.nodes.filter(({ name }) => name === (args[1] ?? name)),
      ),
    );

  const job = world.jobs.find(({ id }) => id === args.at(-1));
  if (!job) return refused(153, `${command}: Unknown Job Id ${args.at(-1)}`);
  const [flag, value = ""] = args.slice(0, -1);
  if (command === "qalter" && flag === "-l") return qalter(world, job, value);
  if (command === "qsig" && flag === "-s" && value === "resume") return resume(world, job);
  if (command === "qrerun" && (!flag || !isTorque(world))) return qrerun(world, job, value === "force");
  if (command === "qhold" || command === "qrls") return hold(job, command, flag === "-h" ? value : "u");
  return refused(2, `usage: ${command}`);
}
