#!/usr/bin/python3 -SEB
"""A stand-in for `paraNode`. It really runs jobs, and they outlive the hub."""

import os
import resource
import signal
import sys

from wire import listen, receive, send, split_options

running: dict[int, dict] = {}
recent: list[dict] = []
untold: list[dict] = []
# Whether a job has ended with no hub to tell. The original is then too busy trying to answer a new hub.
unheard = False


def become(job: dict) -> None:
    words = job["command"].replace("$JOB_ID", str(job["id"])).split()
    try:
        os.dup2(os.open(job["err"], os.O_WRONLY | os.O_CREAT), 2)
        os.dup2(os.open(job["out"], os.O_WRONLY | os.O_CREAT), 1)
        os.chdir(job["dir"])
        os.setsid()
        # Python ignores these, and the job must not.
        for number in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        os.environ.update(JOB_ID=str(job["id"]), HOST="localhost", PARASOL="7")
        for limit in resource.RLIMIT_AS, resource.RLIMIT_DATA:
            resource.setrlimit(limit, (job["ram"], job["ram"]))
        os.execvp(words[0], words)
    finally:
        os.write(2, b"aborted\n")
        os._exit(1)


def reap() -> None:
    for pid in list(running):
        ended, status, used = os.wait4(pid, os.WNOHANG)
        job = running.pop(pid) if ended else {"removed": True}
        if "removed" not in job:
            job["ending"] = (status, int(used.ru_utime * 100), int(used.ru_stime * 100))
            recent[:] = [job, *recent[:15]]
            untold.append(job)


def tell_hub() -> None:
    """It never waits for the hub, which may be waiting for it."""
    global unheard
    try:
        while untold:
            unheard |= not send(outgoing, "hub", "done", untold[0]["id"], untold[0]["ending"])
            untold.pop(0)
    except BlockingIOError:
        pass


def kill(job_id: int) -> None:
    """One SIGTERM, and the job is forgotten."""
    for pid, job in running.items():
        if job["id"] == job_id:
            job["removed"] = True
            try:
                os.killpg(pid, signal.SIGTERM)
            except ProcessLookupError:
                pass


options = split_options(sys.argv[1:])[0]
cpus = int(options["cpu"])
own, outgoing = listen("node"), listen()
outgoing.setblocking(False)
while True:
    message, sender = receive(own, 0.005 if running or untold else None)
    reap()
    tell_hub()
    match message:
        case "run", _ if sum("removed" not in job for job in running.values()) >= cpus:
            # A node that is full drops the job and tells nobody, so the hub goes on listing it as running.
            with open(options["log"], "a") as log:
                log.write("Trying to run when busy.\n")
        case "run", job:
            running[os.fork() or become(job)] = job
        case "kill", job_id:
            kill(job_id)
        case ("list",):
            jobs = [job for job in running.values() if "removed" not in job]
            send(outgoing, sender, *([] if unheard else [jobs, recent]))
            unheard = False
