#!/usr/bin/python3 -SEB
"""A stand-in for `paraHub MACHINE_LIST`, with one machine."""

import os
import sys
import time
from typing import TextIO

from wire import FOLDER, listen, receive, send, split_options

HEARTBEAT_SECONDS = 15
SICK_NODE = 3
SICK_BATCH = 25
LONGEST_RUN_MESSAGE = 1378


class Batch:
    def __init__(self, results: str) -> None:
        self.results = results
        self.queue: list[dict] = []
        self.cpus = self.units = 1
        self.failures = 0
        # A batch whose queue has been empty gets no machine until the hub next plans.
        self.planned = False
        self.file: TextIO | None = None

    def write(self, job: dict, ending: tuple[int, int, int]) -> None:
        """The file stays open, so deleting it loses results. So does a folder that is missing."""
        status, user_ticks, system_ticks = ending
        exe = os.path.basename(job["command"].split()[0])
        times = f"{user_ticks} {system_ticks} {job['submitted']} {job['started']} {int(time.time())}"
        try:
            self.file = self.file or open(self.results, "a", buffering=1)
        except OSError:
            return
        self.file.write(f"{status} {host} {job['id']} {exe} {times} {job['user']} {job['err']} '{job['command']}'\n")


def batch_for(results: str) -> Batch:
    return batches.setdefault(results, Batch(results))


def start_jobs() -> None:
    for batch in batches.values():
        while batch.queue and batch.planned and batch.failures < SICK_NODE and not dead:
            held = [batch, *(batches[job["results"]] for job in running.values())]
            if sum(each.cpus for each in held) > cpus or sum(each.units for each in held) > cpus:
                break
            job = batch.queue.pop(0)
            running[job["id"]] = job | {"started": int(time.time())}
            send(outgoing, "node", "run", job | {"command": job["command"][: job["room"]]})
        batch.planned &= bool(batch.queue)


def plan() -> None:
    for batch in batches.values():
        batch.planned = True
    with open("parasol.jid", "w") as file:
        file.write(str(last_id))


def add(message: str) -> int:
    """White space in a path moves the fields along, and the hub dies of what it then takes for a number."""
    global last_id
    _, user, folder, _, out, results, cpu, ram, command = message.split(" ", 8)
    job_cpus, job_ram = int(float(cpu) + 0.5) or 1, int(ram) or unit
    batch = batch_for(results)
    if not command or batch.failures >= SICK_BATCH:
        return 0
    last_id += 1
    batch.cpus, batch.units = job_cpus, -(-job_ram // unit)
    job = {"id": last_id, "user": user, "dir": folder, "out": out, "results": results, "ram": job_ram}
    job |= {"command": command, "room": LONGEST_RUN_MESSAGE - len(message) + len(command)}
    batch.queue.append(job | {"err": f"{temp_dir}/para{last_id}.err", "submitted": int(time.time())})
    return last_id


def job_done(job_id: int, ending: tuple[int, int, int]) -> None:
    if job := running.pop(job_id, None):
        batch = batches[job["results"]]
        batch.write(job, ending)
        batch.failures = batch.failures + 1 if ending[0] else 0
        if batch.failures >= SICK_BATCH:
            batch.queue.clear()


def remove(job_id: int) -> None:
    """A kill and the next job travel to the node apart. The job sometimes wins that race, and here it always does."""
    if running.pop(job_id, None):
        start_jobs()
        send(outgoing, "node", "kill", job_id)
    for batch in batches.values():
        batch.queue = [job for job in batch.queue if job["id"] != job_id]


def listed(job: dict) -> str:
    where, when = (host, job["started"]) if "started" in job else ("none", job["submitted"])
    date = time.strftime("%Y/%m/%d %H:%M:%S", time.localtime(when))
    return f"{job['id']:<4} {where:<10} {job['user']:<10} {date} {job['command']}"


def answer(message: str) -> list[str]:
    queued = [job for batch in batches.values() for job in batch.queue]
    sick = bool(queued) and all(batch.failures >= SICK_NODE for batch in batches.values() if batch.queue)
    match message.split(" ", 1):
        case "addJob2", _:
            return [str(add(message))]
        case "remove", job_ids:
            for job_id in job_ids.split():
                remove(int(job_id))
        case "clear", results:
            batch_for(results).failures = 0
        case ["jobs"]:
            return [listed(job) for job in [*running.values(), *queued]]
        case "jobs", "extended":
            return [f"{listed(job)} {job['results']}" for job in [*running.values(), *queued]]
        case ["sick"] if sick:
            return [host, "Strength of evidence: 1 users"]
        case ["ping"]:
            plan()
            return ["Pinged hub 1 times"]
        case ["plan"]:
            plan()
            busy = int(bool(running) and not dead)
            return [
                f"cpuUnit=1, ramUnit={unit}",
                "job default units: Cpu=1, ram=1",
                f"max cluster units: Cpu={cpus}, ram={cpus}",
                "-----",
                *([] if dead else [f"mach: {host} c={cpus} cpu units; r={cpus} ram units"]),
                f"# machines: busy {busy} ready 0 blocked 0 free {1 - busy - dead} dead {dead:d}",
                "end of planning",
            ]
        case ["status"]:
            nodes = ["Nodes total: 1", f"Nodes dead: {dead:d}", f"Nodes sick?: {sick:d}"]
            jobs = [f"Jobs running:  {len(running)}", f"Jobs waiting:  {len(queued)}"]
            return [*nodes, *jobs, f"Days up: {int(time.time() - up_since) / 86400:f}", "Version: 12.20"]
    return []


def adopt_jobs() -> bool:
    """The node's jobs now report to para.results, and its recent ones do so again. Returns whether it answered."""
    reply = send(outgoing, "node", "list") and receive(outgoing, None)[0]
    for job in [*reply[0], *reply[1]] if reply else []:
        batch = batch_for(f"{job['dir']}/para.results")
        job |= {"results": batch.results, "started": int(time.time())}
        if "ending" in job:
            batch.write(job, job["ending"])
        else:
            running[job["id"]] = job | {"err": "(null)"}
    return bool(reply)


with open(split_options(sys.argv[1:])[1][0]) as machines:
    host, cpu_count, megabytes, temp_dir, *_ = machines.read().split()
cpus = int(cpu_count)
unit = int(megabytes) * 2**20 // cpus
last_id = int(open("parasol.jid").read() or 0) + 100_000 if os.path.exists("parasol.jid") else 0
batches: dict[str, Batch] = {}
running: dict[int, dict] = {}
up_since = planned_at = time.time()
outgoing = listen()
dead = not adopt_jobs()
if os.path.exists(f"{FOLDER}/hub.socket"):
    os.unlink(f"{FOLDER}/hub.socket")
own = listen("hub")

while True:
    message, sender = receive(own, 1)
    if message[:1] == ("done",):
        job_done(*message[1:])
    elif message:
        send(outgoing, sender, "acknowledged")
        lines = answer(message[0])
        for start in range(0, len(lines), 100):
            send(outgoing, sender, *lines[start : start + 100])
        send(outgoing, sender)
    if time.time() - planned_at >= HEARTBEAT_SECONDS:
        planned_at = time.time()
        plan()
    start_jobs()
