"""The OpenPBS hook for energy and power caps on a Cray. docs/cray.md is its manual.

It hands each event to `jobgauge pbs hook`, and applies the answer. Whatever goes wrong, it accepts the event.

    qmgr -c "set pbshook PBS_power enabled = false"
    qmgr -c "create hook jobgauge_power"
    qmgr -c "set hook jobgauge_power event = 'execjob_prologue,execjob_epilogue,execjob_end'"
    qmgr -c "set hook jobgauge_power event += 'execjob_postsuspend,execjob_preresume,exechost_periodic'"
    qmgr -c "set hook jobgauge_power freq = 300, alarm = 60"
    qmgr -c "import hook jobgauge_power application/x-config default power_hook.json"
    qmgr -c "import hook jobgauge_power application/x-python default power_hook.py"
"""

import json
import os
import signal
import subprocess
import time
from typing import Any, Callable, Dict, List, Optional

import pbs

DEFAULTS = {"jobgauge": "/usr/local/bin/jobgauge", "node": None, "config": None, "timeout_seconds": 25}
EVENTS = {
    "EXECJOB_PROLOGUE": "prologue",
    "EXECJOB_EPILOGUE": "epilogue",
    "EXECJOB_END": "end",
    "EXECJOB_POSTSUSPEND": "suspend",
    "EXECJOB_PRERESUME": "resume",
    "EXECHOST_PERIODIC": "periodic",
}
# Beyond this many vnodes, asking for all of them is quicker than asking for each.
FEW_VNODES = 32
SUBSTATE_RUNNING = 42


def log(job_id: Optional[str], text: str) -> None:
    if job_id is None:
        pbs.logmsg(pbs.LOG_DEBUG, "jobgauge: " + text)
    else:
        pbs.logjobmsg(job_id, "jobgauge: " + text)


def optional(convert: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else convert(value)


def describe_job(job: Any) -> Dict[str, Any]:
    return {
        "id": job.id,
        "runCount": optional(int, getattr(job, "run_count", None)),
        "substate": optional(int, getattr(job, "substate", None)),
        "execVnode": str(job.exec_vnode or ""),
        "pcapNode": optional(int, job.Resource_List["pcap_node"]),
        "pcapAccelerator": optional(int, job.Resource_List["pcap_accelerator"]),
    }


def ask_server(jobs: List[Dict[str, Any]]) -> Dict[str, Any]:
    """Returns the jobs' vnodes, and which of the other jobs on them have yet to start."""
    server = pbs.server()
    names = {chunk.lstrip("(").rstrip(")").split(":")[0] for job in jobs for chunk in job["execVnode"].split("+")} - {""}
    found = {each.name: each for each in server.vnodes()} if len(names) > FEW_VNODES else {}
    vnodes = {}
    for name in names:
        vnode = found.get(name) or server.vnode(name)
        if vnode is not None:
            has_nid = "PBScraynid" in vnode.resources_available
            nid = vnode.resources_available["PBScraynid"] if has_nid else None
            vnodes[name] = {"nid": optional(str, nid), "jobs": optional(str, vnode.jobs)}
    listed = {slot.split("/")[0].strip() for vnode in vnodes.values() for slot in (vnode["jobs"] or "").split(",")}
    others = listed - {job["id"] for job in jobs} - {""}
    return {"vnodes": vnodes, "starting": [job_id for job_id in others if is_starting(server, job_id)]}


def is_starting(server: Any, job_id: str) -> bool:
    try:
        return int(server.job(job_id).substate) < SUBSTATE_RUNNING
    except Exception:  # It has just ended.
        return False


def within(seconds: float, work: Callable[[], Dict[str, Any]]) -> Dict[str, Any]:
    """Does `work` in a child, because a call to a server that hangs cannot be interrupted from Python."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
            signal.setitimer(signal.ITIMER_REAL, seconds)
            try:
                result = work()
            except Exception as error:
                result = {"error": repr(error)}
            with open(writer, "w") as pipe:
                json.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    finished = os.waitpid(child, 0)[1] == 0 and text
    return dict(json.loads(text)) if finished else {"error": "no answer within %g s" % seconds}


def run_jobgauge(settings: Dict[str, Any], message: Dict[str, Any], seconds: float, job_id: Optional[str]) -> List[Any]:
    """Runs jobgauge and returns its answers, or as many as there were when time ran out."""
    command = [settings["jobgauge"], "pbs", "hook"] + (["--config", settings["config"]] if settings["config"] else [])
    environment = dict(os.environ, JOBGAUGE_NODE=settings["node"]) if settings["node"] else None
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True)
    try:
        output, complaint = process.communicate(json.dumps(message).encode(), seconds)
    except subprocess.TimeoutExpired as timeout:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        output, complaint = timeout.output or b"", b"it ran out of time"
    if process.returncode != 0:
        log(job_id, "failed with status %d: %s" % (process.returncode, ascii(complaint.decode(errors="replace").strip()[:500])))
    return [json.loads(line.decode()) for line in output.split(b"\n")[:-1]]


def read_settings(job_id: Optional[str]) -> Dict[str, Any]:
    settings: Dict[str, Any] = dict(DEFAULTS)
    if os.environ.get("PBS_HOOK_CONFIG_FILE"):
        with open(os.environ["PBS_HOOK_CONFIG_FILE"], encoding="utf-8-sig") as file:
            try:
                settings.update(json.load(file))
            except (TypeError, ValueError) as error:
                raise ValueError("expected a JSON object in power_hook.json: %s" % error) from error
    for key in set(settings) - set(DEFAULTS):
        log(job_id, "power_hook.json has no setting %s" % ascii(key))
    return settings


def handle(event: Any, name: str, job_id: Optional[str]) -> None:
    began = time.time()
    # PBS adds up the hosts' figures, so only the host that leads a job acts for it.
    jobs = {job.id: job for job in (event.job_list.values() if job_id is None else [event.job]) if job.in_ms_mom()}
    if job_id is not None and not jobs:
        return

    settings = read_settings(job_id)
    seconds = float(settings["timeout_seconds"])

    described = [describe_job(job) for job in jobs.values()]
    view = within(seconds * 0.3, lambda: ask_server(described)) if jobs else {}
    if "error" in view:
        log(job_id, "cannot ask the server about vnodes: " + view.pop("error"))
    message = {"format": 1, "event": name, "host": pbs.get_local_nodename(), "jobs": described}
    message.update({"atMs": began * 1000, "deadlineMs": (began + seconds * 0.9) * 1000, "vnodes": {}}, **view)
    for answer in run_jobgauge(settings, message, began + seconds - time.time(), job_id):
        if "log" in answer:
            log(answer["job"], answer["log"])
        elif "energyKwh" in answer:
            jobs[answer["job"]].resources_used["energy"] = float(answer["energyKwh"])


def main() -> None:
    event = pbs.event()
    job_id = None
    try:
        name = {getattr(pbs, constant, None): name for constant, name in EVENTS.items()}.get(event.type)
        if name is not None:
            job_id = None if name == "periodic" else event.job.id
            handle(event, name, job_id)
    except Exception as error:
        log(job_id, "the power hook failed: %s: %s" % (type(error).__name__, ascii(str(error))))
    event.accept()


main()
