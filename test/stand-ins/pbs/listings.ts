// What qstat, pbsnodes and diagnose print, laid out as in test/fixtures/pbs.
import { type FakeJob, type FakeNode, hasStarted, isTorque, MB, reservedKb, type World } from "./world.js";

type Tree = { [name: string]: string | Tree | null };

const kb = (size: number | null): string | null => (size === null ? null : `${Math.floor(size)}kb`);

function chunkOf({ memKb, vmemKb, nodes }: FakeJob): string {
  const part = (name: string, size: number | null): string =>
    size === null ? "" : `:${name}=${kb(size / nodes.length)}`;
  return `ncpus=1${part("mem", memKb)}${part("vmem", vmemKb)}`;
}

function substateOf(world: World, { state, preempted }: FakeJob): number {
  const suspended = isTorque(world) ? 42 : preempted ? 45 : 43;
  return { Q: 10, H: 20, B: 70, R: 42, S: suspended, E: 60 }[state];
}

function attributesOf(world: World, job: FakeJob): Tree {
  const [torque, started] = [isTorque(world), hasStarted(job)];
  const time = torque ? "1798176572" : "Fri Dec 25 05:25:20 2026";
  const select = torque ? null : `${job.nodes.length}:${chunkOf(job)}`;
  const walltime = new Date(job.seconds * 1000).toISOString().slice(11, 19);
  const variables = {
    PBS_O_HOME: `/home/${job.owner}`,
    PBS_O_LANG: "C.UTF-8",
    PBS_O_LOGNAME: job.owner,
    PBS_O_PATH: "/opt/pbs/bin:/usr/bin:/bin",
    PBS_O_SHELL: "/bin/bash",
    PBS_O_WORKDIR: `/home/${job.owner}`,
    PBS_O_SYSTEM: "Linux",
    ...job.variables,
    PBS_O_QUEUE: "batch",
    PBS_O_HOST: "node01",
  };
  const tree: Tree = {
    Job_Name: job.name,
    Job_Owner: `${job.owner}@node01`,
    resources_used:
      started && job.usedKb !== null
        ? { cput: "00:00:00", mem: kb(job.usedKb), vmem: kb(job.usedVmemKb), walltime }
        : null,
    job_state: job.state,
    queue: job.queue,
    server: "node01",
    Checkpoint: "u",
    ctime: time,
    Error_Path: `node01:/home/${job.owner}/${job.name}.e`,
    exec_host: started ? job.nodes.map((node, slot) => `${node}/${slot}`).join("+") : null,
    exec_vnode: started && !torque ? job.nodes.map((node) => `(${node}:${chunkOf(job)})`).join("+") : null,
    Hold_Types: job.holds || "n",
    Join_Path: "n",
    Keep_Files: "n",
    Mail_Points: "a",
    Mail_Users: job.mailUsers,
    mtime: time,
    Output_Path: `node01:/home/${job.owner}/${job.name}.o`,
    Priority: "0",
    qtime: time,
    Rerunable: job.rerunnable ? "True" : "False",
    Resource_List: { mem: kb(job.memKb), nodect: "1", select, vmem: kb(job.vmemKb), walltime: "01:00:00" },
    schedselect: select,
    session_id: started ? "999" : null,
    substate: String(substateOf(world, job)),
    Variable_List: torque
      ? Object.entries(variables)
          .map((pair) => pair.join("="))
          .join(",")
      : variables,
    euser: job.owner,
    egroup: job.owner,
    hashname: job.id,
    queue_rank: "2",
    queue_type: "E",
    etime: time,
    [torque ? "submit_args" : "Submit_arguments"]: `-N ${job.name} hog.sh`,
    [torque ? "start_count" : "run_count"]: job.runs > 0 ? String(job.runs) : null,
    [torque ? "submit_host" : "Submit_Host"]: "node01",
  };
  for (const [key, value] of Object.entries(job.overrides)) {
    const [name = "", inner] = key.split(".");
    tree[name] = inner ? Object.assign({}, tree[name], { [inner]: value }) : value;
  }
  return tree;
}

function membersOf(tree: Tree): [string, string | Tree][] {
  return Object.entries(tree).flatMap<[string, string | Tree]>(([name, value]) =>
    value === null ? [] : [[name, value]],
  );
}

function xmlOf(tree: Tree): string {
  const escaped = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const element = ([name, value]: [string, string | Tree]): string =>
    `<${name}>${typeof value === "string" ? escaped(value) : xmlOf(value)}</${name}>`;
  return membersOf(tree).map(element).join("");
}

/** The released client leaves unquoted whatever strtod accepts, and does not escape names. */
function jsonOf(world: World, tree: Tree, depth = 0): string {
  const isRelease = world.flavour === "openpbs-release";
  const indent = (levels: number): string => (isRelease ? "    " : "\t").repeat(levels);
  const bare = isRelease ? /^[+-]?(nan|inf|(\d+\.?\d*|\.\d+)(e\d+)?)$/i : /^(0|[1-9]\d*)$/;
  const lines = membersOf(tree).map(([name, value]) => {
    const text =
      typeof value !== "string" ? jsonOf(world, value, depth + 1) : bare.test(value) ? value : JSON.stringify(value);
    return `${indent(depth + 1)}${isRelease ? `"${name}":` : `${JSON.stringify(name)}:\t`}${text}`;
  });
  return `{\n${lines.join(",\n")}\n${indent(depth)}}`;
}

function jsonListing(world: World, section: string, items: [string, Tree][]): string {
  const head = { timestamp: "1798176351", pbs_version: "23.06.06", pbs_server: "node01" };
  return `${jsonOf(world, { ...head, [section]: items.length > 0 ? Object.fromEntries(items) : null })}\n`;
}

export function qstatOf(world: World, jobs: FakeJob[]): string {
  if (!isTorque(world))
    return jsonListing(
      world,
      "Jobs",
      jobs.map((job) => [job.id, attributesOf(world, job)]),
    );
  const data = `<Data>${jobs.map((job) => xmlOf({ Job: { Job_Id: job.id, ...attributesOf(world, job) } })).join("")}</Data>\n`;
  if (world.flavour === "torque-6.1") return `<?xml version="1.0"?>\n${data}`;
  return jobs.length > 0 ? data : "";
}

/** What `qstat -B -f` prints, or with "-Q" what `qstat -Q -f` does. */
export function maximaOf(world: World, flag: "-B" | "-Q"): string {
  const [kind, all] = flag === "-B" ? ["Server", { node01: world.serverMax }] : ["Queue", world.queueMax];
  const counts = "    state_count = Transit:0 Queued:0 Held:0 Waiting:0 Running:0 Exiting:0 Begun\n\t:0 \n";
  const block = ([name, sizes]: [string, Record<string, string>]): string => {
    const lines = Object.entries(sizes).map(([resource, size]) => `    resources_max.${resource} = ${size}\n`);
    return `${kind}: ${name}\n${counts}${lines.join("")}    resources_default.mem = 1kb\n\n`;
  };
  return Object.entries(all).map(block).join("");
}

export function pbsnodesOf(world: World): string {
  const attributes = (node: FakeNode): Tree => ({
    Mom: node.name,
    state: node.down ? "down" : node.maintenanceJobs ? "maintenance" : "free",
    resources_available: { host: node.name, mem: `${node.totalMb}mb`, ncpus: "16", vnode: node.name },
    resources_assigned: { mem: kb(reservedKb(world, node) || null) },
    maintenance_jobs: node.maintenanceJobs?.join(",") ?? null,
  });
  return jsonListing(
    world,
    "nodes",
    world.nodes.map((node) => [node.name, attributes(node)]),
  );
}

export function diagnoseOf(world: World, nodes: FakeNode[]): string {
  const row = (node: FakeNode): string => {
    const memory = `${String(node.totalMb - Math.floor(reservedKb(world, node) / MB)).padStart(6)}:${String(node.totalMb).padEnd(6)}`;
    const rest =
      "      1:1       23603:24102   1.00  linux [NONE] DEF   1.32 002  CLIENT=[NONE] CLIENT=[NONE][b [DEFAULT]";
    return `${node.name.slice(0, 20).padEnd(20)} ${(node.down ? "Down" : "Running").padStart(8)}  13:16  ${memory}${rest}\n`;
  };
  const header =
    "Name                    State  Procs     Memory         Disk          Swap      Speed  Opsys   Arch Par";
  const total = `-----                     ---   0:0        0:0           0:0           0:0     \n\nTotal Nodes: ${nodes.length}\n`;
  return `diagnosing node table (5120 slots)\n${header}\n\n${nodes.map(row).join("")}${total}`;
}
