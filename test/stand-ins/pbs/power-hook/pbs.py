"""The part of OpenPBS's module for hooks that power_hook.py uses.

The event and the server's view are JSON in $STAND_IN_PBS. What the hook did is printed as JSON when it accepts.
"""

import json
import os
import signal
import sys
from collections import defaultdict
from types import SimpleNamespace
from typing import Any, Dict, List, NoReturn, Optional

EXECJOB_PROLOGUE, EXECJOB_EPILOGUE, EXECJOB_END, EXECHOST_PERIODIC = "prologue", "epilogue", "end", "periodic"
LOG_DEBUG = 1

_given = json.loads(os.environ["STAND_IN_PBS"])
_log: List[str] = []


class Job:
    def __init__(self, given: Dict[str, Any]) -> None:
        self.id, self.exec_vnode, self.leads = given["id"], given["execVnode"], given["leads"]
        self.run_count, self.substate = 1, 42
        self.Resource_List = defaultdict(lambda: None, given["resources"])
        self.resources_used: Dict[str, float] = {}

    def in_ms_mom(self) -> bool:
        return bool(self.leads)


class Server:
    def vnode(self, name: str) -> Optional[SimpleNamespace]:
        if _given["server"] == "down":
            raise OSError("cannot connect to the server")
        if _given["server"] == "hung":
            signal.pause()
        return SimpleNamespace(name=name, resources_available={"PBScraynid": name[1:]}, jobs=_job.id + "/0")


def _accept() -> NoReturn:
    print(json.dumps({"accepted": True, "log": "\n".join(_log), "used": _job.resources_used}))
    sys.exit(0)


_job = Job(_given["job"])


def event() -> SimpleNamespace:
    subject: Dict[str, Any] = {"job_list": {_job.id: _job}} if _given["event"] == EXECHOST_PERIODIC else {"job": _job}
    return SimpleNamespace(type=_given["event"], accept=_accept, **subject)


def server() -> Server:
    return Server()


def get_local_nodename() -> str:
    return "login1"


def logmsg(_level: int, text: str) -> None:
    _log.append(text)


def logjobmsg(job_id: str, text: str) -> None:
    _log.append(job_id + ";" + text)
