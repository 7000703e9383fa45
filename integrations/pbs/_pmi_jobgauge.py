"""jobgauge as a back end of OpenPBS's `pbs.Power`, in place of its module for Cray. docs/cray.md is its manual.

Copy this file to PBS_EXEC/lib/python/altair/pbs/v1, and put PBS_PMINAME=jobgauge in PBS_HOME/pbs_environment. The
PBS_power hook then calls `Pmi` for jobs that have `eoe`, and for idle nodes. power_hook.py calls `send_event` for
every job. Both end in one ledger, which takes no notice of a start or an end that it has had already.

It runs on Python 3.5 and later.
"""

import json
import os
import signal
import subprocess
import time
from typing import Any, Callable, Dict, Iterable, List, Optional, Set

import pbs

# PBS keeps all hooks' settings in one folder, on the server and on each MoM. This is power_hook.json's name there.
SETTINGS_NAME = "jobgauge_power.CF"
# The time limit is just under PBS_power's alarm of 180 s.
DEFAULTS = {"jobgauge": "/usr/local/bin/jobgauge", "node": None, "config": None, "timeout_seconds": 170}
# Beyond this many vnodes, asking for all of them is quicker than asking for each.
FEW_VNODES = 32
SUBSTATE_RUNNING = 42


def log(job_id: Optional[str], text: str) -> None:
    if job_id is None:
        pbs.logmsg(pbs.LOG_DEBUG, "jobgauge: " + text)
    else:
        pbs.logjobmsg(job_id, "jobgauge: " + text)


def log_failure(job_id: Optional[str], error: Exception) -> None:
    log(job_id, "power management failed: %s: %s" % (type(error).__name__, ascii(str(error))))


def optional(convert: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else convert(value)


def nid_of(vnode: Any) -> Optional[str]:
    has_nid = "PBScraynid" in vnode.resources_available and vnode.resources_available["PBScraynid"] is not None
    return str(vnode.resources_available["PBScraynid"]) if has_nid else None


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
    chunks = [chunk for job in jobs for chunk in job["execVnode"].split("+")]
    names = {chunk.lstrip("(").rstrip(")").split(":")[0] for chunk in chunks} - {""}
    found = {each.name: each for each in server.vnodes()} if len(names) > FEW_VNODES else {}
    vnodes = {}  # type: Dict[str, Dict[str, Any]]
    for name in names:
        vnode = found.get(name) or server.vnode(name)
        if vnode is not None:
            vnodes[name] = {
                "nid": nid_of(vnode),
                "jobs": optional(str, vnode.jobs),
                "powerProvisioning": bool(vnode.power_provisioning),
            }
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


def read_settings(path: Optional[str], job_id: Optional[str]) -> Dict[str, Any]:
    settings = dict(DEFAULTS)  # type: Dict[str, Any]
    if path and os.path.exists(path):
        with open(path, encoding="utf-8-sig") as file:
            try:
                settings.update(json.load(file))
            except (TypeError, ValueError) as error:
                raise ValueError("expected a JSON object in power_hook.json: %s" % error) from error
    for key in set(settings) - set(DEFAULTS):
        log(job_id, "power_hook.json has no setting %s" % ascii(key))
    return settings


def run_jobgauge(
    settings: Dict[str, Any], words: List[str], text: str, seconds: float, job_id: Optional[str]
) -> List[Any]:
    """Runs jobgauge with `text` as its input. Returns its lines of JSON, or as many as there were when time ran out."""
    command = [settings["jobgauge"]] + words + (["--config", settings["config"]] if settings["config"] else [])
    environment = dict(os.environ, JOBGAUGE_NODE=settings["node"]) if settings["node"] else None
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True)
    try:
        output, complaint = process.communicate(text.encode(), seconds)
    except subprocess.TimeoutExpired as timeout:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        output, complaint = timeout.output or b"", b"it ran out of time"
    if process.returncode != 0:
        said = ascii(complaint.decode(errors="replace").strip()[:500])
        log(job_id, "failed with status %d: %s" % (process.returncode, said))
    return [json.loads(line.decode()) for line in output.split(b"\n")[:-1]]


def send_event(name: str, jobs: Iterable[Any], settings_path: Optional[str], began: float) -> Dict[str, float]:
    """Hands an event to `jobgauge pbs hook`, and returns the jobs' energy in kWh by id. A failure is only logged."""
    job_id = None
    try:
        # PBS adds up the hosts' figures, so only the host that leads a job acts for it.
        led = [job for job in jobs if job.in_ms_mom()]
        if name != "periodic":
            if not led:
                return {}
            job_id = led[0].id
        settings = read_settings(settings_path, job_id)
        seconds = float(settings["timeout_seconds"])

        described = [describe_job(job) for job in led]
        view = within(seconds * 0.3, lambda: ask_server(described)) if led else {}
        if "error" in view:
            log(job_id, "cannot ask the server about vnodes: " + view.pop("error"))
        deadline = began + seconds - min(2, seconds * 0.1)
        message = {"format": 1, "event": name, "host": pbs.get_local_nodename(), "jobs": described}
        message.update({"atMs": began * 1000, "deadlineMs": deadline * 1000, "vnodes": {}}, **view)
        answers = run_jobgauge(settings, ["pbs", "hook"], json.dumps(message), began + seconds - time.time(), job_id)
        for answer in answers:
            if "log" in answer:
                log(answer["job"], answer["log"])
        return {answer["job"]: float(answer["energyKwh"]) for answer in answers if "energyKwh" in answer}
    except Exception as error:
        log_failure(job_id, error)
        return {}


def has_profile(job: Any) -> bool:
    return "eoe=" in str(job.schedselect)


def vnodes_by_host(hosts: Iterable[str]) -> Dict[str, List[Any]]:
    """Returns each host's vnodes that are Cray nodes. A host may also be named by one of its vnodes."""
    found = {host: [] for host in hosts}  # type: Dict[str, List[Any]]
    for vnode in pbs.server().vnodes():
        for name in {vnode.name, str(vnode.resources_available["host"])}:
            if name in found and nid_of(vnode) is not None:
                found[name].append(vnode)
    return found


def objection_to(command: str, vnodes: List[Any]) -> Optional[str]:
    """Returns why `jobgauge cray COMMAND` must leave a host with these vnodes alone, or None."""
    if not vnodes:
        return "it has no vnode with PBScraynid"
    for vnode in vnodes:
        if command != "status" and not vnode.power_provisioning:
            return "power_provisioning is off on the vnode " + str(vnode.name)
        if command in ("off", "ramp-down") and vnode.jobs:
            return "the vnode %s has jobs" % vnode.name
    return None


class Pmi:
    """PBS_power makes one of these for each event. No method raises, because that would reject the event or its job."""

    def __init__(self, _python_home: Optional[str] = None) -> None:
        self.began = time.time()
        hooks_folder = os.path.dirname(os.environ.get("PBS_HOOK_CONFIG_FILE", ""))
        self.settings_path = os.path.join(hooks_folder, SETTINGS_NAME) if hooks_folder else None
        self.periodic_kwh = None  # type: Optional[Dict[str, float]]

    def _connect(self, _endpoint: Any = None, _port: Any = None, _job: Any = None) -> None:
        """There is no connection to make, because each request is a run of jobgauge."""

    def _disconnect(self, _job: Any = None) -> None:
        """There is no connection to close."""

    def _query(self, _query_type: Any) -> None:
        """A Cray has no profiles of its own. With None, PBS keeps the names that the admin gave each vnode's `eoe`."""

    def _activate_profile(self, _profile_name: Optional[str], job: Any) -> bool:
        self.send("prologue", [job])
        return True

    def _get_usage(self, job: Any) -> Optional[float]:
        event = pbs.event()
        if event.type == pbs.EXECJOB_EPILOGUE:
            return self.send("epilogue", [job]).get(job.id)
        if not has_profile(job):
            return None
        # PBS_power asks about each job in turn, and one query serves them all.
        if self.periodic_kwh is None:
            jobs = event.job_list.values() if event.type == pbs.EXECHOST_PERIODIC else [job]
            self.periodic_kwh = self.send("periodic", filter(has_profile, jobs))
        return self.periodic_kwh.get(job.id)

    def _deactivate_profile(self, job: Any) -> bool:
        # PBS_power calls this for every job, but tells of the start only of those that have a profile.
        if has_profile(job):
            self.send("end", [job])
        return True

    def _pmi_power_off(self, hosts: List[str]) -> bool:
        return self.change("off", hosts)

    def _pmi_power_on(self, hosts: List[str]) -> bool:
        return self.change("on", hosts)

    def _pmi_ramp_down(self, hosts: List[str]) -> bool:
        return self.change("ramp-down", hosts)

    def _pmi_ramp_up(self, hosts: List[str]) -> bool:
        return self.change("ramp-up", hosts)

    def _pmi_power_status(self, hosts: List[str]) -> Set[str]:
        answers = self.ask("status", hosts)
        return {host for host, nodes in answers.items() if all(node.get("state") == "ready" for node in nodes)}

    def send(self, name: str, jobs: Iterable[Any]) -> Dict[str, float]:
        return send_event(name, jobs, self.settings_path, self.began)

    def ask(self, command: str, hosts: Iterable[str]) -> Dict[str, List[Dict[str, Any]]]:
        """Runs `jobgauge cray COMMAND`. Returns the answers for each host's nodes, if all of them succeeded."""
        try:
            nids = {}
            for host, vnodes in vnodes_by_host(hosts).items():
                objection = objection_to(command, vnodes)
                if objection is None:
                    nids[host] = {int(str(nid_of(vnode))) for vnode in vnodes}
                else:
                    log(None, "no %s for %s: %s" % (command, host, objection))
            if not nids:
                return {}
            settings = read_settings(self.settings_path, None)
            words = ["cray", command, "--json", "--nids", ",".join(str(nid) for own in nids.values() for nid in own)]
            log(None, " ".join(words))
            seconds_left = self.began + float(settings["timeout_seconds"]) - time.time()
            lines = run_jobgauge(settings, words, "", seconds_left, None)
            done = {line["nid"]: line for line in lines if "error" not in line}
            return {host: [done[nid] for nid in own] for host, own in nids.items() if own <= done.keys()}
        except Exception as error:
            log_failure(None, error)
            return {}

    def change(self, command: str, hosts: List[str]) -> bool:
        """Acts on the hosts, and returns whether that worked for all of them.

        PBS_power takes no notice of the result, and goes on to mark every host in its list as asleep or as woken. So
        the hosts that were left as they were are taken out of that list, and PBS tries them again in its next pass.
        """
        done = self.ask(command, hosts)
        is_complete = all(host in done for host in hosts)
        if isinstance(hosts, list):
            hosts[:] = [host for host in hosts if host in done]
        return is_complete
