"""An OpenPBS server hook, for the periodic event, that suspends each job that uses more memory than it may.

`jobgauge pbs memory-policy` then resumes or requeues the job. It cannot raise the request of a job that it resumes,
so it writes what the job is allowed into its journal, which this reads. docs/memory-policy.md says how to install it.
"""

import json
import os
import re
import subprocess
import time
from typing import Any, Dict, Tuple

import pbs

DEFAULT_JOURNAL = "/var/lib/jobgauge-memory-policy/memory-policy.json"
JOURNAL_FORMAT = 1
STALE_SECONDS = 3600
RUNNING_SUBSTATE = 42
QSIG_SECONDS = 10

Allowances = Dict[Tuple[str, int], Dict[str, int]]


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


def read_allowances(path: str) -> Allowances:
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


def is_over(job: Any, allowances: Allowances) -> bool:
    allowed = allowances.get((job.id, int(job.run_count or 0)), {})
    for resource in ("mem", "vmem"):
        # A subjob's Resource_List follows its parent's, which may have been raised since the subjob started.
        placed = sum(parse_size(size) for size in re.findall(r":%s=(\w+)" % resource, str(job.exec_vnode)))
        requested = placed or parse_size(job.Resource_List[resource])
        if requested and parse_size(job.resources_used[resource]) > max(requested, allowed.get(resource, 0)):
            return True
    return False


def suspend_outgrown() -> None:
    # The jobs are read before the journal. The policy writes an allowance before it resumes a job, so a job that is
    # seen running has its allowance.
    running = [job for job in pbs.server().jobs() if job.substate == RUNNING_SUBSTATE]
    allowances = read_allowances(journal_path())
    qsig = os.path.join(pbs.get_pbs_conf()["PBS_EXEC"], "bin", "qsig")
    for job in running:
        try:
            if is_over(job, allowances):
                subprocess.run([qsig, "-s", "suspend", job.id], check=True, timeout=QSIG_SECONDS)
                pbs.logjobmsg(job.id, "jobgauge: suspended for using more memory than it may")
        except (ValueError, OSError, subprocess.SubprocessError) as error:
            pbs.logmsg(pbs.LOG_WARNING, "jobgauge: cannot judge or suspend %s: %s" % (job.id, error))


try:
    suspend_outgrown()
except (ValueError, KeyError, OSError) as error:
    pbs.logmsg(pbs.LOG_WARNING, "jobgauge: suspending no jobs: %s" % error)
