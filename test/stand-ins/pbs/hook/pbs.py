"""The module that OpenPBS gives a hook, as far as memory_hook.py uses it.

$JOBS has the jobs, as JSON. With $ON_NODE the event is a node's, and each figure that the hook sets is printed.
"""

import json
import os
from collections import defaultdict
from types import SimpleNamespace
from typing import Any, Dict

LOG_WARNING = 2
PERIODIC, EXECHOST_PERIODIC = "periodic", "exechost_periodic"


def size(text: str) -> str:
    print(text)
    return text


def _job(attributes: Dict[str, Any]) -> SimpleNamespace:
    # A resource that is not set reads as None.
    resources = {name: defaultdict(lambda: None, attributes[name]) for name in ("Resource_List", "resources_used")}
    return SimpleNamespace(**{**attributes, **resources})


def event() -> SimpleNamespace:
    if "ON_NODE" not in os.environ:
        return SimpleNamespace(type=PERIODIC)
    return SimpleNamespace(type=EXECHOST_PERIODIC, job_list={job.id: job for job in server().jobs()})


def server() -> SimpleNamespace:
    return SimpleNamespace(jobs=lambda: map(_job, json.loads(os.environ["JOBS"])))


def get_pbs_conf() -> Dict[str, str]:
    return {"PBS_EXEC": os.environ["PBS_EXEC"]}


def logmsg(_level: int, message: str) -> None:
    print(message)


def logjobmsg(job_id: str, message: str) -> None:
    print(job_id + ";" + message)
