"""An OpenPBS hook that suspends each job that uses more memory than it may. It runs on Python 3.5 and later.

On each node it measures the jobs' memory without file cache, which PBS's own figure can include. On the server it
suspends the jobs that are over, and writes them down for `jobgauge pbs memory-policy`, which resumes or requeues those
and no others. The policy cannot raise the request of a job that it resumes, so it writes what the job is allowed into
its journal, which this reads. docs/memory-policy.md is the manual.

    qmgr -c "create resource jobgauge_mem type = size"
    qmgr -c "create hook jobgauge_memory event = 'periodic,exechost_periodic', freq = 60, alarm = 120"
    qmgr -c "import hook jobgauge_memory application/x-python default memory_hook.py"
"""

import glob
import json
import os
import pwd
import re
import subprocess
import tempfile
import time
from typing import Any, Dict, Iterator, List, Optional, Tuple

import pbs

DEFAULT_JOURNAL = "/var/lib/jobgauge-memory-policy/memory-policy.json"
JOURNAL_FORMAT = 1
SUSPENSIONS_NAME = "suspended.json"
SUSPENSIONS_FORMAT = 1
# The nodes report to the server in this member of resources_used, which PBS adds up over a job's hosts.
NEEDED = "jobgauge_mem"
# The pbs_cgroups hook keeps a job's cgroup here. The first folder is named after its setting cgroup_prefix.
MEMORY_STAT = "/sys/fs/cgroup/memory/*.service/jobid/%s/memory.stat"
# The kernel lists the pages of a tmpfs with the anonymous ones, whether or not they are mapped.
NEEDED_FIELDS = ("total_active_anon", "total_inactive_anon", "total_unevictable")
STALE_SECONDS = 3600
RUNNING_SUBSTATE = 42
QSIG_SUSPENDED_SUBSTATE = 43
QSIG_SECONDS = 10

Sizes = Dict[str, int]
# A run is a job's id and its run count.
Run = Tuple[str, int]
Process = Tuple[int, int, str, int]


def each_process() -> Iterator[Process]:
    """Yields each process's user, session, PBS_JOBID, and the KiB of its resident memory that are not file cache."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open("/proc/%s/status" % name, encoding="ascii", errors="replace") as file:
                status = dict(re.findall(r"^(\w+):\s+(\d+)", file.read(), re.MULTILINE))
            with open("/proc/%s/environ" % name, "rb") as environ:
                job_id = re.search(rb"(?:^|\0)PBS_JOBID=([!-~]+)", environ.read())
            needed_kib = int(status.get("VmRSS", 0)) - int(status.get("RssFile", 0))
            yield int(status["Uid"]), os.getsid(int(name)), job_id.group(1).decode() if job_id else "", needed_kib
        except OSError:  # It has just ended, or is a thread of the kernel.
            continue


def kib_in_processes(job_id: str, user_name: str, processes: List[Process]) -> int:
    """A job has the sessions in which its owner's processes have its id."""
    # Anyone can set PBS_JOBID, so it counts only in the processes of the job's owner.
    owner = pwd.getpwnam(user_name).pw_uid
    sessions = {session for user, session, named, _ in processes if (user, named) == (owner, job_id)}
    return sum(kib for user, session, _, kib in processes if user == owner and session in sessions)


def kib_in_cgroup(job_id: str) -> Optional[int]:
    """Returns the memory in the job's cgroup that is not file cache, or None if the job has no cgroup."""
    for path in glob.glob(MEMORY_STAT % glob.escape(job_id)):
        with open(path, encoding="ascii") as file:
            stat = dict(line.split() for line in file)
        return sum(int(stat[field]) for field in NEEDED_FIELDS) // 1024
    return None


def measure(jobs: Dict[str, Any]) -> None:
    """Reports each job's memory on this host. Like PBS's own figure, it is from the job's cgroup if there is one."""
    processes = []  # type: List[Process]
    for job_id, job in jobs.items():
        try:
            needed_kib = kib_in_cgroup(job_id)
            if needed_kib is None:
                processes = processes or list(each_process())
                needed_kib = kib_in_processes(job_id, str(job.euser), processes)
            job.resources_used[NEEDED] = pbs.size("%dkb" % needed_kib)
        except Exception as error:
            pbs.logmsg(pbs.LOG_WARNING, "jobgauge: cannot measure %s: %s" % (job_id, error))


def parse_size(size: object) -> int:
    match = re.fullmatch(r"(\d+)([kmgtp]?)([bw]?)", str(size or 0).lower())
    if not match:
        raise ValueError("expected a size such as 100mb, but got %r" % size)
    digits, prefix, unit = match.groups()
    return (int(digits) << 10 * " kmgtp".index(prefix or " ")) * (8 if unit == "w" else 1)


def journal_path() -> str:
    config = os.environ.get("PBS_HOOK_CONFIG_FILE")
    if not config:
        return DEFAULT_JOURNAL
    with open(config, encoding="utf-8-sig") as file:
        return str(json.load(file).get("journal", DEFAULT_JOURNAL))


def read_allowances(path: str) -> Dict[Run, Sizes]:
    """Raises unless the policy is at work, because nothing else would resume a job."""
    with open(path, encoding="utf-8") as file:
        status = os.fstat(file.fileno())
        journal = json.load(file)
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o022:
        raise ValueError("another user can write to " + path)
    if journal["format"] != JOURNAL_FORMAT:
        raise ValueError("%s has format %s; install the hook of that jobgauge" % (path, journal["format"]))
    if time.time() - status.st_mtime > STALE_SECONDS:
        raise ValueError("the memory policy has not written %s for an hour" % path)
    if journal["state"]["failedPasses"] > 0:
        raise ValueError("the last pass of the memory policy failed")
    return {(entry["id"], entry["run"]): entry["allowed"] for entry in journal["state"]["jobs"]}


def read_suspensions(path: str) -> Dict[Run, Sizes]:
    try:
        with open(path, encoding="utf-8") as file:
            return {(entry["id"], entry["run"]): entry["used"] for entry in json.load(file)["state"]}
    except FileNotFoundError:
        return {}


def write_suspensions(path: str, suspensions: Dict[Run, Sizes]) -> None:
    """Replaces the file whole, and returns once its content is on the disk."""
    state = [{"id": job_id, "run": run, "used": used} for (job_id, run), used in sorted(suspensions.items())]
    with tempfile.NamedTemporaryFile("w", dir=os.path.dirname(path), delete=False) as file:
        json.dump({"format": SUSPENSIONS_FORMAT, "state": state}, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)


def run_of(job: Any) -> Run:
    return job.id, int(job.run_count or 0)


def usage_of(job: Any) -> Sizes:
    """Returns PBS's figures less the file cache in them, or nothing until the job's nodes have measured it."""
    if job.resources_used[NEEDED] is None:
        return {}
    used = {resource: parse_size(job.resources_used[resource]) for resource in ("mem", "vmem")}
    cache = max(0, used["mem"] - parse_size(job.resources_used[NEEDED]))
    return {resource: max(0, size - cache) for resource, size in used.items()}


def is_over(job: Any, used: Sizes, allowed: Sizes) -> bool:
    chunks = re.sub(r"\"[^\"]*\"|'[^']*'", "", str(job.exec_vnode))
    for resource, size in used.items():
        # A subjob's Resource_List follows its parent's, which may have been raised since the subjob started.
        placed = sum(parse_size(part) for part in re.findall(r":%s=(\w+)" % resource, chunks))
        requested = placed or parse_size(job.Resource_List[resource])
        if requested and size > max(requested, allowed.get(resource, 0)):
            return True
    return False


def suspend_outgrown(jobs: List[Any]) -> None:
    journal = journal_path()
    path = os.path.join(os.path.dirname(journal), SUSPENSIONS_NAME)
    # A job that has run since is forgotten, because its next suspension may be somebody else's.
    recorded = read_suspensions(path)
    suspended = {run_of(job) for job in jobs if job.substate == QSIG_SUSPENDED_SUBSTATE}
    suspensions = {run: used for run, used in recorded.items() if run in suspended}
    if suspensions != recorded:
        write_suspensions(path, suspensions)

    # The jobs were read before the journal. The policy writes an allowance before it resumes a job, so a job that is
    # seen running has its allowance.
    allowances = read_allowances(journal)
    qsig = os.path.join(pbs.get_pbs_conf()["PBS_EXEC"], "bin", "qsig")
    for job in (job for job in jobs if job.substate == RUNNING_SUBSTATE):
        try:
            used = usage_of(job)
            if not is_over(job, used, allowances.get(run_of(job), {})):
                continue
            suspensions[run_of(job)] = used
            write_suspensions(path, suspensions)
            status = subprocess.run([qsig, "-s", "suspend", job.id], timeout=QSIG_SECONDS).returncode
            if status != 0:
                # Somebody else may have suspended it first.
                del suspensions[run_of(job)]
                write_suspensions(path, suspensions)
                raise ValueError("qsig exited %d" % status)
            pbs.logjobmsg(job.id, "jobgauge: suspended for using more memory than it may")
        except Exception as error:
            pbs.logmsg(pbs.LOG_WARNING, "jobgauge: cannot judge or suspend %s: %s" % (job.id, error))


def main() -> None:
    event = pbs.event()
    if event.type == pbs.EXECHOST_PERIODIC:
        measure(event.job_list)
        return
    try:
        suspend_outgrown(list(pbs.server().jobs()))
    except (ValueError, KeyError, OSError) as error:
        pbs.logmsg(pbs.LOG_WARNING, "jobgauge: suspending no jobs: %s" % error)


main()
